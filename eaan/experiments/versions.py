"""The version of each computation whose outcome is stored. Raising one makes that work out of date.

`tests/test_golden.py` fails when a computation's outputs change under the same number.
"""

VERSIONS = {
    "features": 1,  # photos and texts to the encoders' features, corrupted ones too
    "training": 1,
    "scoring": 1,
    "calibration": 1,
    "evolution": 1,
    "bimodal-ae": 1,
    "m-dbm": 1,
    "corr-ae": 1,
    "dcca": 1,
    "dspn": 1,
    "cmdn": 1,
    "linear-cca": 1,
    "dccae": 1,
    "cross-modal-gan": 1,
    "region-word-alignment": 1,
    "caption-decoder": 1,
}
