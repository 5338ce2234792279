"""Routing through the real classifiers, on tiny models."""

import json
import shutil
import subprocess
import sys

import pytest
from classify.conftest import SHOP

import kechat
from kechat import Classifier, UserError
from kechat.storage import cache_folder

ROUTES = [{"when": {"intent": name}, "say": name} for name in SHOP]
TEXTS = [f"{texts[n % 3]} {n}" for texts in SHOP.values() for n in range(20)]


@pytest.fixture
def models(tiny_classifier_models):
    return {
        "encoders": [tiny_classifier_models["encoder"]],
        "masked_lm": tiny_classifier_models["roberta"],
    }


@pytest.fixture
def shop_bot(bot, models):
    def agent(**settings):
        return bot(json.dumps({"intents": {"labels": SHOP} | models | settings, "routes": ROUTES}))

    return agent


@pytest.fixture
def fits(monkeypatch):
    """The classifiers that are fitted from now on, in an empty cache."""
    shutil.rmtree(cache_folder("classifiers"))
    fit, made = Classifier.fit, []
    monkeypatch.setattr(Classifier, "fit", lambda *a, **k: made.append(fit(*a, **k)) or made[-1])
    return made


@pytest.mark.parametrize("method", ["auto", "kpt", "ulr"])
def test_each_method_routes_as_its_classifier_predicts(shop_bot, write, fits, method):
    write("texts.txt", "\n".join(TEXTS))
    agent = shop_bot(method=method, unlabelled="texts.txt", threshold=0, min_score=0)
    replies = [agent.reply(text).reply for text in TEXTS[::7]]
    assert replies == [one.label for one in fits[0].predict_many(TEXTS[::7])]
    assert fits[0].describe()["method"] == method and len(set(replies)) > 1


def test_lp_mtc_and_plet_route_on_their_own_predictions(bot, models, fits):
    tags = {"money": SHOP["refund"], "parcel": [*SHOP["OrderStatus"], SHOP["refund"][0]]}
    types = {"drink": ["hot [tea] and cold [coffee]"], "sport": ["i want [football]", "soccer"]}
    document = {
        "tags": {"labels": tags, "method": "lp-mtc", "min_score": 0} | models,
        "entity_types": {"labels": types, "method": "plet", "threshold": 0} | models,
        "routes": [
            {"when": {"mention": "drink"}, "say": "drink {drink}"},
            {"when": {"mention": "sport"}, "say": "sport {sport}"},
            *({"when": {"tag": tag}, "say": tag} for tag in tags),
        ],
    }
    agent = bot(json.dumps(document))
    agent.load()
    tagger, typer = fits
    assert [one.describe()["method"] for one in fits] == ["lp-mtc", "plet"]
    kind = typer.type_mentions("i want Zorvia", [(7, 13)])[0].label
    assert agent.reply("i want Zorvia").reply == f"{kind} Zorvia"
    routes = [agent.route(text) for text in TEXTS[::7]]
    predicted = [one.labels for one in tagger.predict_many(TEXTS[::7])]
    assert routes == [min(on, default="fallback") for on in predicted] and any(predicted)


@pytest.mark.parametrize("setting", ["threshold", "min_score"])
def test_an_unsure_intent_fires_no_fixed_answer(shop_bot, setting):
    response = shop_bot(**{setting: 1}).reply("where is my refund")
    assert response.analysis.intent.abstained and response.route == "fallback"


def test_only_a_change_of_content_refits(shop_bot, write, fits, tmp_path):
    write("more.csv", "text,label\nmoney back please,refund\n")
    shop_bot(train="more.csv").load()
    write("bot.yaml", (tmp_path / "bot.yaml").read_text().replace('"say": "', '"say": "x') + "#")
    agent = kechat.Agent(tmp_path)
    agent.load()
    assert len(fits) == 1
    write("more.csv", "text,label\nmoney back now,refund\n")
    agent.reply("my money")
    assert len(fits) == 2


def test_a_damaged_cache_is_fitted_again(shop_bot, fits):
    first = shop_bot().analyse("my money").intent
    next(cache_folder("classifiers").glob("*/*.safetensors")).write_bytes(b"x")
    assert shop_bot().analyse("my money").intent == first


def test_a_taught_example_moves_the_texts_near_it(shop_bot, write):
    write("more.csv", "text,label\nhot tea and coffee,refund\n")
    agent = shop_bot(train="more.csv")
    assert agent.analyse("hot coffee and tea").intent.label == "refund"
    agent.teach("hot tea and coffee", "drinks")
    assert agent.intents[-1] == agent.analyse("hot coffee and tea").intent.label == "drinks"


@pytest.mark.parametrize("call", ["Generator", "Agent(sys.argv[1]).load()"])
def test_ctranslate2_is_imported_before_torch(shop_bot, call):
    script = (
        "import os, sys, kechat\n"
        "def check(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'torch':\n"
        "        os._exit(7 if 'ctranslate2' in sys.modules else 1)\n"
        f"sys.addaudithook(check); kechat.{call}"
    )
    assert subprocess.run([sys.executable, "-c", script, shop_bot().source]).returncode == 7


def test_one_intent_is_enough(bot, models):
    intents = {"labels": {"refund": SHOP["refund"]}} | models
    agent = bot(json.dumps({"intents": intents, "routes": ROUTES[2:]}))
    assert agent.reply("give me the money back please").route == "refund"
    assert agent.reply("something else entirely").route == "fallback"


def test_a_saved_classifier_is_used_as_it_is(bot, models, tmp_path):
    Classifier.fit(train=SHOP, **models).save(tmp_path / "saved")
    agent = bot(json.dumps({"intents": {"classifier": "saved"}, "routes": ROUTES}))
    assert agent.reply("where is my parcel").reply == "OrderStatus"
    with pytest.raises(UserError, match="cannot be taught"):
        agent.teach("hi", "refund")
    with pytest.raises(UserError, match="not tags"):
        bot("tags: {classifier: saved}")


def test_refining_clusters_the_bots_own_chats(shop_bot, command, monkeypatch, fits, tmp_path):
    agent = shop_bot(threshold=0)
    assert "no saved chats" in command("refine", tmp_path).err
    monkeypatch.setattr(kechat.Chats, "user_texts", lambda _, bot: TEXTS * (bot == agent.source))
    report = json.loads(command("refine", tmp_path, "--json").out)["intents"]
    assert report["texts"] == len(TEXTS) and "ULR" in " ".join(report["notes"])
    assert (tmp_path / "refinement.json").stat().st_mode & 0o077 == 0
    plain, refined = (one.predict("my money").scores for one in fits)
    assert agent.analyse("my money").intent.scores == refined != plain
