"""All that is particular to SFace, as ``benchmarks/calibrate_deep.py`` prints it."""

from facefactor.matching.rule import Calibration

SFACE = Calibration(
    size=128,
    faceless_length=6.0,
    sharp_length=12.5,
    strangers=(-0.258, -0.187, -0.095, 0.029, 0.154, 0.252, 0.33, 0.399, 0.46, 2.544),
    low_quality_offset=0.58,
    crowd_weight=1.2,
    crowd_reach=0.45,
    crowd_allowance=0.007,
    drawing_weight=1.2,
    small_gallery_margin=0.13,
    reliability=0.729,
    low_quality_loss=0.705,
    repeat_cosine=0.75,
    least_correlation=0.714,
    least_pair_correlation=0.42,
)
