"""Records what torchvision makes of torchvision_cases.py, for tests that run without it.

Run it with a Python that has torchvision, after any change to the cases.
"""

import io
import lzma

import numpy as np
import torch
import torchvision
import torchvision_cases as cases
from torchvision import tv_tensors
from torchvision.transforms import v2

DRAWS = 5_000


def to_torch(image):
    return torch.from_numpy(np.moveaxis(image, -1, -3).copy())


def to_numpy(image):
    return np.moveaxis(image.numpy(), -3, -1)


def pack(values):
    is_float = values.dtype.kind == "f"
    return np.round(values / cases.FLOAT_UNIT).astype("int32") if is_float else values


def record_transforms():
    every_case = [case for group in cases.TRANSFORMS.values() for case in group]
    plan = [(kind, image, every_case) for kind, image in cases.IMAGES.items()]
    for kind, image, group in [*plan, ("ramp", cases.RAMP, cases.EVERY_MAGNITUDE)]:
        for case in group:
            for row, arguments in enumerate(case.arguments):
                result = case.counterpart(v2, to_torch(image), list(arguments))
                yield f"{kind}/{case.name}/{row}", pack(to_numpy(result))


def record_distributions():
    probe = to_torch(cases.PROBE)
    pair, labels = torch.stack([probe, 1 - probe]), torch.tensor([0, 1])
    for expression, make in (cases.RANDOM | cases.RANDOM_MIXES).items():
        torch.manual_seed(0)
        transform = make(v2)
        results = (
            transform(probe) if expression in cases.RANDOM else transform(pair, labels)[0][0]
            for _ in range(DRAWS)
        )
        sums = [cases.summarize(to_numpy(result)) for result in results]
        yield expression, np.quantile(sums, cases.LEVELS, axis=0, method="inverted_cdf")


def record_batches():
    images, labels = to_torch(cases.BATCH), torch.tensor(cases.BATCH_LABELS)
    for name, transform, drawn in (
        ("mixup", v2.MixUp(num_classes=4), {"lam": 0.3}),
        ("cutmix", v2.CutMix(num_classes=4), {"box": (2, 1, 6, 4), "lam_adjusted": 1 - 12 / 35}),
    ):
        drawn |= {"labels": labels, "batch_size": len(labels)}
        yield f"{name}/images", to_numpy(transform.transform(images, drawn))
        yield f"{name}/labels", transform.transform(labels, drawn).numpy()
    yield "normalize", to_numpy(v2.functional.normalize(images[0], [0.4, 0.5, 0.6], [0.2, 0.3, 2]))


def record_scenes():
    image = cases.IMAGES["rgb-u8"]
    boxes = tv_tensors.BoundingBoxes(cases.BOXES, format="XYXY", canvas_size=image.shape[:2])
    smooth, nearest = v2.InterpolationMode.BILINEAR, v2.InterpolationMode.NEAREST_EXACT
    for expression, move in cases.SCENES.items():
        yield f"{expression}/image", to_numpy(move(v2.functional, to_torch(image), smooth))
        yield f"{expression}/boxes", move(v2.functional, boxes, smooth).numpy()
        yield f"{expression}/mask", to_numpy(move(v2.functional, to_torch(cases.MASK), nearest))


def main():
    torch.set_num_threads(1)
    arrays = {"version": np.array(torchvision.__version__)}
    for record in (record_transforms, record_batches, record_scenes, record_distributions):
        arrays.update(record())
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    cases.FIXTURE.parent.mkdir(exist_ok=True)
    cases.FIXTURE.write_bytes(lzma.compress(archive.getvalue()))


if __name__ == "__main__":
    main()
