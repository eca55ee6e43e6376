"""Reads 4-D NIfTI images through NiBabel: by an atlas's regions, in a mask, or voxel by voxel."""

import re
from typing import Any

import numpy as np

from koopcore._errors import ReadError, listed
from koopcore._system import System
from koopcore.io._files._zips import decompressed
from koopcore.io._limits import check_array
from koopcore.io._reading import Reading, Source, adopted
from koopcore.typing import Settings

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


def read_nifti(source: Source, corrections: Settings, reading: Reading) -> None:
    image = _image(source)
    if image.ndim != 4 or image.shape[3] < 2:
        reading.notes.append(
            f"Passed over: it is an image of {' × '.join(map(str, image.shape))} voxels, and no "
            "series in time. An atlas or mask is read together with a 4-D image."
        )
        return
    check_array(image.shape, 16)
    voxels = np.asarray(image.dataobj).reshape(-1, image.shape[3])
    usable = np.ptp(voxels, axis=1) > 0  # neither constant nor missing
    regions = _regions(source, image, reading, bool(corrections["atlas_regions"]))
    usable &= regions != 0
    if not usable.any():
        raise ReadError(
            "No voxel varies, at least within the atlas. Check that they share a space."
        )
    step, unit = float(image.header.get_zooms()[3]), image.header.get_xyzt_units()[1]
    rate = float(f"{1 / (step * _SECONDS[unit]):.7g}") if step > 0 and unit in _SECONDS else None

    def of_voxels(chosen: Any, name: str, **labels: Any) -> System:
        places = np.argwhere(chosen.reshape(image.shape[:3])).tolist()
        names = [f"voxel {tuple(place)}" for place in places]
        return adopted(voxels[chosen].T, name, rate=rate, channels=names, **labels)

    if wanted := _named_sets(corrections["atlas_regions"]):
        for name, numbers in wanted.items():
            if not (chosen := usable & np.isin(regions, numbers)).any():
                raise ReadError(
                    f"No voxel of {name} varies. Give an atlas that has its numbers, in the "
                    "image's space."
                )
            labels = {"group": name, "labels": {"image": source.stem}}
            reading.systems.append(of_voxels(chosen, f"{source.stem} {name}", **labels))
        what = f"the voxels of {listed(list(wanted))}"
    elif len(numbers := np.unique(regions[usable]).tolist()) > 1:
        values = np.column_stack([voxels[usable & (regions == n)].mean(axis=0) for n in numbers])
        names = [f"region {number}" for number in numbers]
        reading.systems = [adopted(values, source.stem, rate=rate, channels=names)]
        what = f"{len(names):,} regions"
    else:
        reading.systems = [of_voxels(usable, source.stem)]
        what = f"{usable.sum():,} voxels that vary"
    stated = f"The rate of {rate:g} Hz is stated in the header." if rate else "It states no rate."
    reading.notes.append(f"It has {image.shape[3]:,} volumes, read as {what}. {stated}")


def _named_sets(text: str) -> dict[str, list[int]]:
    sets: dict[str, list[int]] = {}
    for part in filter(str.strip, text.split(";")):
        if not (found := re.fullmatch(r"\s*([^:]*[^:\s])\s*:([\s,]*(\d{1,9}\b[\s,]*)+)", part)):
            raise ReadError(
                f'atlas_regions has "{part.strip()}". Give a name and its numbers in the atlas, '
                'as in "A1: 24, 204; RI: 104".'
            )
        sets.setdefault(found[1], []).extend(map(int, re.findall(r"\d+", found[2])))
    return sets


def _image(source: Source) -> Any:
    import nibabel

    with (decompressed(source, ".gz") if source.suffix == ".gz" else source).open() as file:
        content = file.read()
    return (nibabel.Nifti2Image if content[4:7] == b"n+2" else nibabel.Nifti1Image).from_bytes(
        content
    )


def _regions(source: Source, image: Any, reading: Reading, needed: bool) -> Any:
    """Each voxel's number in the atlas or mask, which is brought to the image's grid."""
    from nibabel import squeeze_image
    from nibabel.processing import resample_from_to

    atlases = [own for own in source.companions if ".nii" in own.name.lower()]
    if not atlases and needed:
        raise ReadError("atlas_regions needs an atlas. Give one, or put it beside the images.")
    if not atlases:
        return np.ones(np.prod(image.shape[:3]), int)
    if len(atlases) > 1:
        raise ReadError(f"Both {atlases[0].name} and {atlases[1].name} may be its atlas. Give one.")
    atlas = squeeze_image(_image(atlases[0]))
    check_array(atlas.shape, 16)
    numbers = np.nan_to_num(np.asarray(atlas.dataobj))
    if numbers.ndim != 3 or np.abs(numbers - numbers.round()).max() > 1e-3:
        raise ReadError(
            f"{atlases[0].name} is no atlas or mask. Give a 3-D image of whole numbers."
        )
    whole = type(atlas)(numbers.round().astype(np.int32), atlas.affine, dtype=np.int32)
    reading.notes.append(f"Its atlas or mask is {atlases[0].name}.")
    return np.asarray(resample_from_to(whole, (image.shape[:3], image.affine), 0).dataobj).ravel()
