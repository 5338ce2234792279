"""Each method's mathematics, against cases worked out by hand."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score
from torch.testing import assert_close

from kechat.classify import descent, kpt, ridge, tuning, ulr
from kechat.classify.calibration import best_sharpness
from kechat.classify.coverage import cluster_present, present
from kechat.classify.evaluation import calibration_error, label_results
from kechat.classify.stages import redecide

T = torch.tensor


def seeded(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def test_a_word_of_several_tokens_is_scored_by_all_its_pieces():
    assert_close(kpt.word_log_probs(T([[-1.0, -2.0, -4.0]]), T([1, 2])), T([[-1.0, -3.0]]))


def test_a_prior_is_the_mean_probability():
    assert_close(kpt.log_prior(T([[0.1, 0.5], [0.3, 0.1]]).log()).exp(), T([0.2, 0.3]))


def test_calibration_lets_a_rare_word_beat_a_common_one():
    calibrated = kpt.calibrate(T([[0.4, 0.03]]).log(), T([0.4, 0.01]).log())
    assert_close(calibrated.exp(), T([[0.25, 0.75]]))


def test_frequency_refinement_drops_the_rarest_words():
    assert kpt.frequent(T([-1.0, -9.0, -2.0, -3.0])).tolist() == [True, False, True, True]


def test_relevance_refinement_drops_a_word_that_follows_another_label():
    # Columns: the first label's name and two of its words, then the second label's name.
    probabilities = T([[0.5, 0.010, 0.01, 0.1], [0.1, 0.001, 0.20, 0.6]])
    kept = kpt.relevant(probabilities.log(), owners=T([0, 0, 0, 1]), names=T([0, 3]))
    assert kept.tolist() == [True, True, False, True]


def test_zero_shot_averages_each_labels_words():
    logp, owners = T([[0.1, 0.4, 0.5]]).log(), T([0, 0, 1])
    weights = kpt.even_weights(owners)
    assert_close(kpt.mean_probability(logp, owners, weights).exp(), T([[0.25, 0.5]]))
    assert_close(kpt.mean_log_probability(logp, owners, weights).exp(), T([[0.2, 0.5]]))


def test_few_shot_weights_favour_the_word_that_predicts_its_label():
    logp = T([[0.6, 0.1, 0.3], [0.1, 0.6, 0.3]]).log().repeat(10, 1)
    weights, _ = kpt.learn_weights(logp, owners=T([0, 0, 1]), gold=T([0, 1]).repeat(10))
    assert weights[0] > 0.8
    assert weights[:2].sum() == pytest.approx(1) == weights[2]


def test_words_that_mislead_are_trusted_less():
    logp = T([[0.9, 0.1], [0.1, 0.9]]).log().repeat(10, 1)
    _, right = kpt.learn_weights(logp, T([0, 1]), T([0, 1]).repeat(10))
    _, wrong = kpt.learn_weights(logp, T([0, 1]), T([1, 0]).repeat(10))
    assert wrong < 0.2 < 1 < right


def test_a_dual_encoders_centroid_is_halfway_from_its_label_to_its_cluster():
    points, start = T([[1.0], [3.0], [12.0]]), T([[0.0], [10.0], [100.0]])
    centroids = ulr.k_means(points, start, ulr.squared_distances, anchor=0.5)
    assert_close(centroids, T([[1.0], [11.0], [100.0]]))


def test_a_single_encoders_centroid_is_its_clusters_plain_mean():
    points = T([[0.9, 0.1], [1.0, 0.0], [0.55, 0.45], [0.45, 0.55], [0.35, 0.65]])
    centroids = ulr.k_means(points, torch.eye(2), ulr.jensen_shannon, anchor=0)
    assert_close(centroids, T([[0.95, 0.05], [0.45, 0.55]]))  # the third text has changed sides


def test_k_means_keeps_its_best_round_and_not_its_last():
    rounds = iter([[[5.0, 9.0]], [[9.0, 1.0]], [[3.0, 9.0]], [[4.0, 9.0]]])
    best = ulr.k_means(T([[2.0]]), T([[0.0], [10.0]]), lambda *_: T(next(rounds)), anchor=0.5)
    assert_close(best, T([[1.0], [10.0]]))


def test_distances():
    assert_close(ulr.jensen_shannon(T([[1.0, 0.0]]), torch.eye(2)), T([[0, math.log(2)]]))
    assert_close(ulr.cosine_distances(T([[3.0, 4.0]]), T([[2.0, 0.0]])), T([[0.4]]))
    assert_close(ulr.squared_distances(T([[3.0, 4.0]]), T([[2.0, 0.0]])), T([[17.0]]))


def test_balancing_takes_away_a_bias_toward_one_label():
    logits = T([[5.0, 0.0], [3.0, 0.0]]).repeat(5, 1)
    assert ulr.balance(logits).argmax(1).tolist() == [0, 1] * 5


def test_redeciding_leaves_other_labels_as_they_were():
    logits = redecide(T([[0.5, 0.3, 0.2]]).log(), T([1, 2]), T([[1.0, 4.0]]).log())
    assert_close(logits.exp(), T([[0.5, 0.1, 0.4]]))


def test_a_label_is_present_only_if_its_own_cluster_votes_for_it():
    before = T([[0.8, 0.1, 0.1]] * 3 + [[0.6, 0.3, 0.1]] * 3 + [[0.0, 0.0, 1.0]] * 2)
    assert present(before, T([0, 0, 0, 1, 1, 1, 2, 2])).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([9, 9, 9, 9], [0, 1, 2, 3]), ([9, 0, 9, 9], [0, 2, 3]), ([38, 1, 1, 0], None)],
)
def test_only_the_labels_that_the_texts_hold_are_refined(counts, expected):
    before = torch.eye(4).repeat_interleave(T(counts), dim=0)
    result = cluster_present(before, lambda columns: (None, before[:, columns].argmax(1)))
    assert (result and result[0].tolist()) == expected


def test_the_head_agrees_with_scikit_learn():
    points, queries = F.normalize(seeded(35, 8)).split(30)
    owners = torch.arange(30) % 3
    support, coefficients = ridge.solve(points, owners, F.one_hot(owners).float())
    reference = KernelRidge(alpha=0.05, kernel="rbf", gamma=0.75).fit(points, F.one_hot(owners))
    found = ridge.kernel(queries, support) @ coefficients
    np.testing.assert_allclose(found, reference.predict(queries), atol=1e-3)


def test_many_examples_are_fitted_on_a_bounded_support_that_keeps_rare_labels(monkeypatch):
    monkeypatch.setattr(ridge, "MAX_SUPPORT", 40)
    owners = torch.arange(3).repeat_interleave(T([300, 300, 4]))
    points = F.normalize(torch.eye(8)[owners] + 0.1 * seeded(604, 8))
    support, coefficients = ridge.solve(points, owners, F.one_hot(owners).float())
    assert len(support) == 40
    assert (ridge.kernel(points, support) @ coefficients).argmax(1).equal(owners)


def test_the_direction_in_which_one_labels_texts_differ_is_damped():
    directions = ridge.nuisance(T([[0.5, 0.0], [-0.5, 0.0]]).repeat(50, 1))
    x, y = ridge.damp(T([[1.0, 1.0]]), directions)[0]
    assert x / y == pytest.approx((0.01 / (0.01 + 25 / 200)) ** 0.5, rel=1e-3)


def test_an_example_is_compared_with_its_labels_other_examples_and_not_with_itself():
    bank, owners = T([[1.0, 0.0], [0.0, 1.0], [0.6, 0.8]]), T([0, 0, 1])
    loss = tuning.contrastive_loss(bank[:1], T([0]), bank, owners)
    assert loss.item() == pytest.approx(math.log(1 + math.exp(15 * 0.6)))


def test_tuning_takes_its_epochs_or_a_bounded_number_of_tokens():
    limits = {"size": 32, "epochs": 3, "most_tokens": 60_000}
    few = descent.schedule([10] * 100, range(100), **limits)
    assert Counter(row for batch in few for row in batch) == dict.fromkeys(range(100), 3)
    assert 5_000 < sum(map(len, descent.schedule([10] * 50_000, range(50_000), **limits))) <= 6_000


def test_sharpness_recovers_the_factor_that_the_labels_were_drawn_with():
    logits = seeded(4000, 5)
    gold = torch.multinomial((2 * logits).softmax(1), 1, generator=torch.Generator().manual_seed(1))
    assert best_sharpness(logits, gold[:, 0]) == pytest.approx(2, rel=0.1)


def test_two_right_answers_do_not_make_the_scores_certain():
    assert best_sharpness(torch.eye(2), T([0, 1])) < 1.5


def test_calibration_error_is_the_gap_between_score_and_accuracy():
    scores, right = np.array([0.95, 0.95, 0.5, 0.5]), np.array([True, False, True, False])
    assert calibration_error(scores, right) == pytest.approx(0.225)


def test_f1_agrees_with_scikit_learn():
    gold, guesses = list("aaabbc"), list("aabbdd")
    results = label_results(Counter(zip(gold, guesses, strict=True)))
    assert [each.f1 for each in results.values()] == pytest.approx(
        f1_score(gold, guesses, average=None)
    )
    assert (results["a"].precision, results["a"].recall) == pytest.approx((1, 2 / 3))
