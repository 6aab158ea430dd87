import numpy as np
import pytest

from tests.training.support import CLASSES, fed, needs
from voc_eval import InputError, InputWarning

transformers = needs("transformers")

from tests.training.huggingface_parts import (  # noqa: E402
    PROCESSOR,
    by_hand,
    tiny_dataset,
    tiny_model,
    trainer_for,
)
from voc_eval.training.huggingface import ComputeMetrics  # noqa: E402

MODES = [{"eval_do_concat_batches": False}, {"batch_eval_metrics": True}]


@pytest.fixture
def parts():
    model = tiny_model()
    return model, tiny_dataset(model)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("protocol", ["coco", "voc2007"])
def test_both_batch_modes_equal_a_loop_by_hand(parts, tmp_path, mode, protocol):
    model, dataset = parts
    compute = ComputeMetrics(
        PROCESSOR, protocol, class_names=model.config.id2label, class_metrics=True
    )
    trainer = trainer_for(model, dataset, compute, tmp_path, **mode)
    for images in (dataset, dataset[7:]):  # nothing of the first evaluation may stay
        expected = fed(*by_hand(model, images), protocol, pad=0, class_metrics=True).compute()
        assert expected["map"] > 0.05
        logged = trainer.evaluate(images)
        assert {key: logged[f"eval_{key}"] for key in expected} == pytest.approx(
            expected, nan_ok=True
        )


def test_loaded_truth(parts, tmp_path):
    model, dataset = parts
    expected = fed(*by_hand(model, dataset)).result()
    compute = ComputeMetrics(PROCESSOR, "coco", truth=expected.truth, class_names=CLASSES)
    logged = trainer_for(model, dataset, compute, tmp_path, **MODES[0]).evaluate()
    assert logged["eval_map"] == pytest.approx(expected.map)


def test_picks_the_best_checkpoint(parts, tmp_path):
    options = {"eval_strategy": "epoch", "save_strategy": "epoch", "num_train_epochs": 2}
    trainer = trainer_for(
        *parts,
        ComputeMetrics(PROCESSOR, "coco"),
        tmp_path,
        **MODES[1],
        **options,
        metric_for_best_model="map",
        learning_rate=0.01,
    )
    trainer.train()
    maps = [entry["eval_map"] for entry in trainer.state.log_history if "eval_map" in entry]
    assert len(set(maps)) == 2
    assert trainer.state.best_metric == max(maps)


@pytest.mark.parametrize("mode", MODES)
def test_without_attach_labels_are_whole_or_refused(parts, tmp_path, mode):
    model, dataset = parts
    trainer = trainer_for(*parts, ComputeMetrics(PROCESSOR, "coco"), tmp_path, attach=False, **mode)
    for images in (3, 5, 11):  # batches hold 4
        with pytest.raises(InputError, match=r"may have cut the labels.*attach"):
            trainer.evaluate(dataset[:images])
    for images in (dataset[:8], [*dataset[:4], *dataset[5:7], dataset[10]]):
        expected = fed(*by_hand(model, images)).compute()["map"]
        assert trainer.evaluate(images)["eval_map"] == pytest.approx(expected)


def test_concatenated_batches_are_refused(parts, tmp_path):
    with pytest.raises(InputError, match="eval_do_concat_batches=False"):
        trainer_for(*parts, ComputeMetrics(PROCESSOR), tmp_path).evaluate()


def test_nan_logits_do_not_vanish_in_the_processor(parts):
    model, dataset = parts
    output = model(pixel_values=dataset[0]["pixel_values"][None])
    outputs = ({}, output.logits * float("nan"), output.pred_boxes)
    prediction = transformers.EvalPrediction(outputs, [dataset[0]["labels"]])
    with pytest.raises(InputError, match=r"\['scores'\] \(image '0'\) contains nan"):
        ComputeMetrics(PROCESSOR)(prediction)
    with pytest.warns(InputWarning, match="were skipped.*6 on image 0"):
        assert ComputeMetrics(PROCESSOR, class_names=CLASSES, on_nan="miss")(prediction)["map"] == 0


def test_detr_with_the_labels_that_its_own_processor_makes(tmp_path):
    transformers.set_seed(0)
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"]
    )
    sizes = {"d_model": 32, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "num_queries": 3}
    config = transformers.DetrConfig(
        backbone_config=backbone, encoder_layers=1, decoder_layers=1, num_labels=1, **sizes
    )
    model = transformers.DetrForObjectDetection(config)
    for weights in model.bbox_predictor.parameters():
        weights.data.zero_()  # every box is now the middle half of the picture
    processor = transformers.DetrImageProcessorPil(size={"height": 32, "width": 32})
    dataset = []
    for image, box in enumerate([[50, 25, 100, 50]] * 4 + [[0, 0, 20, 20]]):
        objects = [{"bbox": box, "category_id": 0, "area": box[2] * box[3]}]
        annotations = {"image_id": image, "annotations": objects}
        picture = np.zeros((100, 200, 3), np.uint8)
        made = processor(images=picture, annotations=annotations, return_tensors="pt")
        dataset.append({"pixel_values": made["pixel_values"][0], "labels": made["labels"][0]})

    compute = ComputeMetrics(processor, "coco")
    logged = trainer_for(model, dataset, compute, tmp_path, **MODES[0]).evaluate()
    assert logged["eval_mar_100"] == pytest.approx(4 / 5)
    assert (logged["eval_mar_small"], logged["eval_mar_medium"]) == (0, 1)


def test_attaching_one_trainer_does_not_vouch_for_another(parts, tmp_path):
    compute = ComputeMetrics(PROCESSOR, "coco")
    trainer_for(*parts, compute, tmp_path, **MODES[0]).evaluate()
    with pytest.raises(InputError, match="may have cut the labels"):
        trainer_for(*parts, compute, tmp_path, attach=False, **MODES[0]).evaluate()


def test_a_misspelt_flag_is_refused(parts, tmp_path):
    for one in parts[1]:
        one["labels"]["is_difficult"] = one["labels"].pop("difficult")
    with pytest.raises(InputError, match=r"not read.*is_difficult"):
        trainer_for(*parts, ComputeMetrics(PROCESSOR), tmp_path, **MODES[0]).evaluate()
