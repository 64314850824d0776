"""Challenges' ways of scoring, for `--preset`."""

from typing import Annotated, Any, Literal

from segassay_api import preset

_KITS_TOLERANCES = {"kidney_and_masses": 1.0330772532390826, "masses": 1.1328796488598762, "tumor": 1.1498198361434828}
_LESION_SETTINGS = {
    "GLI": "dilations=3,ignored_volume=50",
    "SSA": "dilations=3,ignored_volume=50",
    "PED": "dilations=3,ignored_volume=50",
    "MEN": "dilations=1,ignored_volume=50",
    "MET": "dilations=1,ignored_volume=2",
}


def _brats_rules(enhancing: int) -> dict[str, Any]:
    return {
        "task": "semantic",
        "labels": [0, 1, 2, enhancing],
        "classes": {"WT": [1, 2, enhancing], "TC": [1, enhancing], "ET": [enhancing]},
        "both_empty": "best",
        "missed_distance": 374,
        "unit": "mm",
    }


@preset
def brats2021() -> dict[str, Any]:
    """BraTS up to 2021: Dice and HD95 of the whole tumour (WT), its core (TC) and its enhancing part (ET).

    Necrosis is 1, oedema 2 and enhancing tumour 4. Two empty masks score Dice 1 and HD95 0; one scores 0 and 374 mm.
    """
    return {**_brats_rules(enhancing=4), "metrics": ["dice", "hd95"]}


@preset
def brats2023(
    *,
    challenge: Annotated[
        Literal["GLI", "SSA", "PED", "MEN", "MET"],
        "Adult, sub-Saharan or paediatric glioma, meningioma or metastases. It sets how lesions are told apart.",
    ] = "GLI",
) -> dict[str, Any]:
    """BraTS 2023: lesion-wise and plain Dice and HD95 of the whole tumour (WT), core (TC) and enhancing part (ET).

    Necrosis is 1, oedema 2 and enhancing tumour 3. Two empty masks score Dice 1 and HD95 0; one scores 0 and 374 mm.
    """
    settings = _LESION_SETTINGS[challenge]
    return {
        **_brats_rules(enhancing=3),
        "metrics": [f"lesion_dice:{settings}", f"lesion_hd95:{settings}", "dice", "hd95"],
    }


@preset
def kits23() -> dict[str, Any]:
    """KiTS23: Dice and NSD of the kidney with its masses, of the masses and of the tumour, each with its tolerance.

    Kidney is 1, tumour 2 and cyst 3. Two empty masks score 1, and one empty mask scores 0.
    """
    tolerances = ",".join(f"tolerance@{group}={millimetres}" for group, millimetres in _KITS_TOLERANCES.items())
    return {
        "task": "semantic",
        "labels": [0, 1, 2, 3],
        "classes": {"kidney_and_masses": [1, 2, 3], "masses": [2, 3], "tumor": [2]},
        "both_empty": "best",
        "unit": "mm",
        "metrics": ["dice", f"nsd:{tolerances}"],
    }
