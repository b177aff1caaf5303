"""The parts of `nets/language.py`: how a model from transformers is loaded, and made fast."""
