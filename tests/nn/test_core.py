import threading
import time
from contextlib import closing
from copy import deepcopy
from functools import partial
from itertools import islice

import pytest
import torch

from index.terms import term
from nn.core.batch import Batch
from nn.core.decoding import beam, greedy
from nn.core.layers import Dropout
from nn.core.model import CoRe
from nn.core.runner import CoreRunner
from nn.core.training.checkpoint import Checkpoint
from nn.core.training.fit import CoreFit, load_glove
from nn.core.training.loop import validation_loss
from nn.core.training.parallel_gradients import loss_on, side_by_side
from nn.core.training.training_examples import TrainingBatch, TrainingExample, retrieved_at_the_time
from nn.core.vocabulary import END, START, UNKNOWN, AppVocabulary, Vocabulary
from nn.device import pick_device
from nn.history.past_replies import PastReply, Query
from rejoinder.errors import UserError
from rejoinder.records import Review
from rejoinder.settings.sections import TrainingSettings
from tests.support.toy_core import (
    CPU,
    HELP,
    SMALL,
    VOCABULARY,
    WISH,
    app_with,
    copying_examples,
    fresh_model,
    mixed_prompts,
    prompt,
    run,
    trained_model,
)

pytestmark = pytest.mark.slow


def write(model, prompts, app, beam_size=1):
    return CoreRunner.of(model, VOCABULARY, SMALL).write(prompts, app, beam_size)


@pytest.fixture
def trained():
    return trained_model()


@pytest.mark.parametrize("beam_size", [1, 3])
def test_unknown_tokens_are_copied_from_a_reply_and_from_the_description(trained, beam_size):
    reply = "Write to https://example.org/never-seen today."
    written = write(
        trained, [prompt(HELP, reply), prompt(WISH, reply)], app_with("Zorbo"), beam_size
    )
    assert [decoded.template for decoded in written] == [reply, "Please try Zorbo."]


@pytest.mark.parametrize("feature", ["Zorbo", None])
def test_each_step_sums_to_one_whichever_sources_are_missing(feature):
    model, batch = fresh_model(), Batch(mixed_prompts(), app_with(feature), CPU)
    targets = batch.targets(["Write to a@example.com today."] * batch.size)
    memory, state = model.encode(batch)
    mixture, _ = model.decode(targets.roll(1, 1), memory, state)
    distribution = mixture.distribution(memory)
    torch.testing.assert_close(distribution.sum(-1), torch.ones(targets.shape))
    assert not distribution[..., :END].any()
    torch.testing.assert_close(
        mixture.probability_of(targets, memory), distribution.gather(-1, targets[..., None])[..., 0]
    )


def test_one_step_at_a_time_equals_a_whole_reply_at_once():
    model, batch = fresh_model(), Batch(mixed_prompts(), app_with("Zorbo"), CPU)
    written = batch.targets(["Please try again."] * batch.size).roll(1, 1)
    written[:, 0] = START
    memory, state = model.encode(batch)
    whole = model.decode(written, memory, state)[0].distribution(memory)
    for position in range(written.shape[1]):
        mixture, state = model.decode(written[:, position, None], memory, state)
        torch.testing.assert_close(mixture.distribution(memory)[:, 0], whole[:, position])


@pytest.mark.parametrize("beam_size", [1, 3])
def test_batched_decoding_equals_one_at_a_time(trained, beam_size):
    prompts, app = mixed_prompts(), app_with("Zorbo")
    together = write(trained, prompts, app, beam_size)
    assert len({decoded.template for decoded in together}) > 1
    for one, batched in zip(prompts, together, strict=True):
        (alone,) = write(trained, [one], app, beam_size)
        assert alone.template == batched.template
        assert alone.log_probability == pytest.approx(batched.log_probability, abs=1e-4)


@torch.inference_mode()
def test_a_beam_of_one_is_greedy(trained):
    batch = Batch(mixed_prompts(), app_with("Zorbo"), CPU)
    assert [d.template for d in beam(trained, batch, 1)] == [
        d.template for d in greedy(trained, batch)
    ]


@pytest.mark.parametrize("untrained", [False, True], ids=["trained", "never ending"])
@torch.inference_mode()
def test_the_writer_and_its_cache_change_no_text(trained, untrained):
    model = fresh_model() if untrained else trained
    if untrained:
        model.gate.bias.fill_(-9)
        model.output_bias[END] = -99
    prompts, app = mixed_prompts(), app_with("Zorbo")
    runner = CoreRunner.of(model, VOCABULARY, SMALL)
    runner.write(prompts[:3], app_with("Another"))
    plain = greedy(model, Batch(prompts, app, CPU))
    assert any(decoded.finished for decoded in plain) != untrained
    for fast, slow in zip(runner.write(prompts, app), plain, strict=True):
        assert (fast.template, fast.finished) == (slow.template, slow.finished)
        assert fast.log_probability == pytest.approx(slow.log_probability, abs=1e-4)


def test_an_app_generates_only_its_own_tokens():
    batch = Batch([prompt(HELP)], AppVocabulary(VOCABULARY, ["Please try."] * 2, ""), CPU)
    assert (batch.targets(["Write to"]) == torch.tensor([UNKNOWN, UNKNOWN, END])).all()


def past_replies(count):
    review = Review(app_id="a", review_id="r", text="it crashes", rating=1)
    return [PastReply(str(n), Query.of(review), f"Reply number {n}.") for n in range(count)]


def test_a_training_review_retrieves_only_earlier_ones_and_never_itself():
    found = list(retrieved_at_the_time(past_replies(90), newest=90))
    assert len(found) == 90
    assert sum(bool(matches) for _, matches in found) > 80
    for past_reply, matches in found:
        assert all(int(match.past_reply.review_id) < int(past_reply.review_id) for match in matches)


def test_the_weights_that_did_best_on_validation_are_kept(tmp_path):
    """Validation contradicts the lessons, so it gets worse as training goes on."""
    model = fresh_model()
    examples = [TrainingBatch([TrainingExample(prompt(HELP), "Please try.")], app_with(), 1)] * 4
    contrary = [TrainingBatch([TrainingExample(prompt(HELP), "Write to today")], app_with(), 1)]
    latest = []
    progress = run(
        model,
        examples,
        tmp_path,
        validation=contrary,
        on_progress=lambda _: latest.append(validation_loss(model, contrary)),
    )
    assert validation_loss(model, contrary) == pytest.approx(progress.best_loss)
    assert progress.best_loss < latest[-1] - 1


def interrupt(share):
    if share > 0.6:
        raise KeyboardInterrupt


@pytest.mark.parametrize(("key", "resumes"), [("a", True), ("other lessons", False)])
def test_an_interrupted_run_goes_on_from_its_checkpoint(tmp_path, key, resumes):
    examples, shares = list(copying_examples(2)), []
    with pytest.raises(KeyboardInterrupt):
        run(fresh_model(), examples, tmp_path, on_progress=interrupt)
    resumed, unbroken = fresh_model(), fresh_model()
    run(resumed, examples, tmp_path, on_progress=shares.append, key=key)
    run(unbroken, examples, tmp_path, key="unbroken")
    assert (shares[0] > 0.5) == resumes
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())


@pytest.mark.parametrize("feature", ["Zorbo", None])
def test_the_written_out_gradient_is_that_of_torchs_gru(feature):
    replies = ["Write to a@example.com today.", "Please try.", "Our Zorbo is here."]
    examples = [TrainingExample(one, replies[row % 3]) for row, one in enumerate(mixed_prompts())]
    batch, model = TrainingBatch(examples, app_with(feature), 1), fresh_model().double()
    model.weigh_evidence.register_forward_pre_hook(lambda _, given: given[0].double())
    ours, torchs = loss_on(model.train(), batch), loss_on(model.eval(), batch)
    assert ours.item() == pytest.approx(torchs.item())
    weights = list(model.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(loss, weights) for loss in (ours, torchs)))


def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.25)(torch.ones(20_001, 4))
    assert dropped.unique().tolist() == pytest.approx([0, 4 / 3])
    assert dropped.mean(0).tolist() == pytest.approx([1] * 4, abs=0.02)


def test_two_lanes_give_each_batchs_gradient_at_weights_that_keep_up(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    model, versions, lags = fresh_model(), [], []
    with closing(side_by_side(model, copying_examples(99))) as gradients:
        for batch in islice(gradients, 8):
            versions.append(deepcopy(model).train())
            given = model.gate.weight.grad
            (lag,) = (
                lag
                for lag, old in enumerate(reversed(versions))
                if torch.allclose(given, *torch.autograd.grad(loss_on(old, batch), old.gate.weight))
            )
            lags.append(lag)
            model.gate.bias.data += 0.1
    assert sum(lags) < len(lags)
    assert torch.get_num_threads() == 2
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gradients")]


def test_training_stops_when_its_time_is_up(tmp_path):
    fit = CoreFit({"a": past_replies(40)}, {}, set(), SMALL)
    checkpoint = Checkpoint(tmp_path / "checkpoint", "a")
    *_, progress = fit.run(CPU, time.monotonic(), checkpoint, lambda share: None)
    assert progress.steps == 1


def test_glove_starts_both_embeddings(tmp_path):
    vocabulary = Vocabulary([" Sync", " other"], [term("sync")])
    model = CoRe(vocabulary, TrainingSettings(embedding_size=2))
    glove = tmp_path / "glove.txt"
    glove.write_text("the 9 9\r\nsync 0.5 -1\r\n\r\nsyncing 7 7\r\n")
    assert load_glove(glove, model, vocabulary) == 2
    assert model.tokens.weight[vocabulary.token_ids[" Sync"]].tolist() == [0.5, -1]
    assert model.terms.weight[vocabulary.term_ids[term("sync")]].tolist() == [0.5, -1]
    glove.write_text("the 1 2 3\n")
    with pytest.raises(UserError, match=r"line 1 has 3 numbers, and training\.embedding_size is 2"):
        load_glove(glove, model, vocabulary)


def test_cuda_without_cuda_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert pick_device("auto") == CPU
    with pytest.raises(UserError, match="needs CUDA"):
        pick_device("cuda:0")
    with pytest.raises(UserError, match="Unknown device"):
        pick_device("tpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_learns_to_copy_too(tmp_path):
    examples, model = list(copying_examples(12)), fresh_model().to(pick_device("cuda"))
    with pytest.raises(KeyboardInterrupt):
        run(fresh_model().to(model.device), examples, tmp_path, on_progress=interrupt)
    run(model, examples, tmp_path)
    reply = "Write to https://example.org/never-seen today."
    assert write(model, [prompt(HELP, reply)], app_with("Zorbo"))[0].template == reply
