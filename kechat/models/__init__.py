"""Loading models, turning turns into token ids, running them fast, and the run folder."""
