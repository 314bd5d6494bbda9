from types import SimpleNamespace

import numpy as np
import pytest

from transcal_core import InputError
from transcal_core.pytorch import collect

torch = pytest.importorskip("torch", reason="PyTorch is optional: install the examples extra")
nn = torch.nn


@pytest.fixture
def model():
    torch.manual_seed(1)
    return nn.Sequential(
        nn.Linear(5, 16), nn.ReLU(inplace=True), nn.BatchNorm1d(16), nn.Dropout(), nn.Linear(16, 3)
    )


@pytest.fixture
def rows(model):
    inputs = torch.randn(90, 5, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        labels = model.eval()(inputs).argmax(dim=1)
    model.train()
    return inputs, labels


def loader(*tensors, shuffle=False):
    return torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*tensors), 32, shuffle)


def state(model):
    return [(module.training, len(module._forward_hooks)) for module in model.modules()]


def test_outputs_are_those_of_evaluation_mode(model, rows):
    inputs, labels = rows
    data = collect(
        model,
        source_train=loader(*rows),
        source_val=loader(*rows),
        target=loader(inputs + 1),
        class_names=["a", "b", "c"],
    )
    with torch.no_grad():
        np.testing.assert_allclose(data.target_logits, model.eval()(inputs + 1), atol=1e-5)
        np.testing.assert_allclose(data.source_train_features, model[:4](inputs), atol=1e-5)
    np.testing.assert_array_equal(data.source_val_labels, labels)
    assert data.class_names == ("a", "b", "c")
    assert data.target_labels is None
    assert data.target_dropout_logits is None


def test_a_named_layer_survives_an_in_place_activation(model, rows):
    data = collect(model, source_val=[rows], target=[rows], feature_layer="0")
    np.testing.assert_allclose(data.target_features, model[0](rows[0]).detach(), atol=1e-6)


def test_shuffled_rows_stay_aligned_and_repeat(model, rows):
    model[3].p = 0.05

    def run():
        target = loader(*rows, shuffle=True)
        return collect(model, source_val=[rows], target=target, dropout_passes=60)

    data = run()
    assert data.target_dropout_logits.shape == (60, 90, 3)
    np.testing.assert_allclose(data.target_dropout_logits.mean(0), data.target_logits, atol=0.06)
    np.testing.assert_array_equal(data.target_logits.argmax(axis=1), data.target_labels)
    torch.rand(3)
    assert run().digest == data.digest


@pytest.mark.parametrize("fails", [False, True])
def test_the_model_and_the_random_state_are_left_alone(model, rows, fails):
    model[3].eval()
    before, random = state(model), torch.get_rng_state()
    if fails:
        with pytest.raises(RuntimeError, match="shapes"):
            collect(model, source_val=[rows], target=[torch.zeros(4, 9)])
    else:
        collect(model, source_val=[rows], target=[rows], dropout_passes=2)
    assert state(model) == before
    assert model[2].num_batches_tracked == 0
    assert torch.equal(torch.get_rng_state(), random)


def test_keyword_batches_wrapped_logits_and_bfloat16(model, rows):
    class Wrapped(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = model.bfloat16()

        def forward(self, pixels):
            return SimpleNamespace(logits=self.inner(pixels))

    batch = {"pixels": rows[0].bfloat16(), "labels": rows[1]}
    data = collect(Wrapped(), source_val=[batch], target=[{"pixels": batch["pixels"]}])
    assert (data.target_logits.argmax(axis=1) == data.source_val_labels).mean() > 0.9
    assert data.target_features.shape == (90, 16)


def test_mistakes_are_named(model, rows):
    good = {"source_val": [rows], "target": [rows]}
    for change, message in [
        ({"source_val": [rows[0]]}, "source_val batch has no labels"),
        ({"target": iter([])}, "target loader gave no batches"),
        ({"feature_layer": "pool"}, "no layer named 'pool'"),
        ({"dropout_passes": -1}, "dropout_passes is -1"),
    ]:
        with pytest.raises(InputError, match=message):
            collect(model, **good | change)
    with pytest.raises(InputError, match="Dropout layer"):
        collect(nn.Linear(5, 3), **good, dropout_passes=2)
    with pytest.raises(InputError, match="returned a tuple"):
        collect(nn.GRU(5, 3), **good)


def codes(data):
    return {notice.code for notice in data.notices}


def test_features_can_be_turned_off(model, rows):
    data = collect(model, source_val=[rows], target=[rows], features=False)
    assert data.target_features is None and "features-not-collected" not in codes(data)


class Decoder(nn.Module):
    """Scores every token, and returns the last real token's scores or the mean."""

    def __init__(self, mean=False):
        super().__init__()
        torch.manual_seed(0)
        self.embed, self.score, self.mean = nn.Embedding(50, 6), nn.Linear(6, 3), mean

    def hidden(self, tokens):
        return self.embed(tokens).cumsum(dim=1)

    def forward(self, tokens):
        scores = self.score(self.hidden(tokens))
        return scores.mean(dim=1) if self.mean else last_of(scores, tokens)


def last_of(values, tokens):
    return values[torch.arange(len(tokens)), (tokens > 0).sum(dim=1) - 1]


@pytest.fixture
def padded():
    generator, batches = torch.Generator().manual_seed(0), []
    for length in (4, 7):
        tokens = torch.randint(1, 50, (30, length), generator=generator)
        tokens[::2, -2:] = 0
        batches.append((tokens, torch.arange(30) % 3))
    return batches


def test_a_decoders_features_are_those_of_the_token_that_it_scores(padded):
    model = Decoder()
    data = collect(model, source_val=padded, target=padded)
    wanted = torch.cat([last_of(model.hidden(tokens), tokens) for tokens, _ in padded])
    np.testing.assert_allclose(data.target_features, wanted.detach(), atol=1e-6)


def test_features_that_vary_in_width_are_explained(padded):
    splits = {"source_val": padded[:1], "target": padded[1:]}
    data = collect(Decoder(mean=True), **splits)
    assert data.source_val_features is None and "dynamic padding" in data.notices[0].message
    with pytest.raises(InputError, match=r"'embed' has 24 values .* 42 .*features=False"):
        collect(Decoder(), **splits, feature_layer="embed")


@pytest.mark.slow
@pytest.mark.parametrize("layer", [None, "2"])
def test_a_compiled_model_that_has_run(model, rows, layer):
    plain = collect(model, source_val=[rows], target=[rows], feature_layer=layer)
    compiled = torch.compile(model.eval(), backend="eager")
    with torch.no_grad():
        compiled(rows[0])
    data = collect(compiled, source_val=[rows], target=[rows], feature_layer=layer)
    np.testing.assert_array_equal(data.target_features, plain.target_features)


@pytest.mark.slow
def test_an_exported_model(model, rows):
    splits = {"source_val": [rows], "target": [rows]}
    with pytest.raises(InputError, match="exported in training mode"):
        collect(torch.export.export(model, rows[:1]), **splits)
    program = torch.export.export(model.eval(), rows[:1])
    for exported in (program, program.module()):
        data = collect(exported, **splits)
        np.testing.assert_allclose(data.target_logits, model(rows[0]).detach(), atol=1e-6)
        assert "features-not-collected" in codes(data)
    with pytest.raises(InputError, match="dynamic_shapes"):
        collect(program, source_val=[rows], target=[rows[0][:7]])
    with pytest.raises(InputError, match="Dropout cannot be turned on"):
        collect(program, **splits, dropout_passes=2)


def test_a_transformer_layers_dropout_is_on_wherever_the_features_come_from():
    torch.manual_seed(0)
    encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.3, batch_first=True)
    model = nn.Sequential(encoder, nn.Flatten(), nn.Linear(32, 3))
    rows = [(torch.randn(30, 4, 8), torch.arange(30) % 3)]
    inside, outside = (
        collect(model, source_val=rows, target=rows, feature_layer=layer, dropout_passes=3)
        for layer in ("0.linear1", "1")
    )
    assert outside.target_dropout_logits.std(axis=0).min() > 0
    np.testing.assert_allclose(outside.target_dropout_logits, inside.target_dropout_logits)
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize(
    ("declared", "names"),
    [
        ({2: "owl", 0: "cat", 1: "dog"}, ("cat", "dog", "owl")),
        ({0: "LABEL_0", 1: "LABEL_1", 2: "LABEL_2"}, ("0", "1", "2")),
        ({0: "no", 1: "yes"}, ("0", "1", "2")),
    ],
)
def test_a_hugging_face_configuration_names_the_classes(model, rows, declared, names):
    model.config = SimpleNamespace(id2label=declared)
    data = collect(model, source_val=[rows], target=[rows])
    assert data.class_names == names
    np.testing.assert_array_equal(data.source_val_labels, rows[1])
