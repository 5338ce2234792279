"""WordNet, glossaries, mentions, senses and entity-disjoint splits."""
