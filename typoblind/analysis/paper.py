"""Figures that Bjerva and Augenstein (2021) publish for POS, in their Tables 1 and 2."""

SCORES = {"blind:syntax": 85.3, "blind:morphology": 85.0}
SHARING = {
    "baseline": {"structural": 0.43, "embeddings": 0.40},
    "blind:syntax": {"structural": 0.31, "embeddings": 0.27},
    "blind:morphology": {"structural": 0.34, "embeddings": 0.29},
    "blind:phonology": {"structural": 0.40, "embeddings": 0.41},
    "blind:genealogy": {"structural": 0.29, "embeddings": 0.31},
    "predict:phonology": {"structural": 0.41, "embeddings": 0.39},
    "predict:genealogy": {"structural": 0.47, "embeddings": 0.38},
}
