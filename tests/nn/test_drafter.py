"""A model trained on the bundled sample, saved, loaded and put to work."""

import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import nn.drafting.groups
import ops
from ingest.files import read_apps, read_reviews
from nn.building import build_model
from nn.drafting.drafter import Drafter
from nn.filter.signals import signals_for
from nn.guards.rules import draft_reasons
from nn.history.curation import oldest_first
from nn.history.retrieval import wording_key
from rejoinder.errors import UserError
from rejoinder.model_folders import seal
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Review, Source
from rejoinder.routing import AppState, route
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings, TrainingSettings
from rejoinder.text.slots import fill
from rejoinder.text.templates import to_template
from rejoinder.text.tokens import contacts, sentences
from rejoinder.voice import Action, Edit, Voice

pytestmark = pytest.mark.slow

SAMPLE = Path(ops.__file__).with_name("sample")
HISTORY = read_reviews(SAMPLE / "history.jsonl").reviews
ARRIVING = read_reviews(SAMPLE / "new-reviews.jsonl").reviews
APP = "com.example.larderly"


def trained(pairs, apps, scratch):
    return build_model(
        pairs,
        apps,
        lambda _: AppPolicy(),
        TrainingSettings(embedding_size=16, hidden_size=16, batch_size=128, learning_rate=0.02),
        device=torch.device("cpu"),
        checkpoint_file=scratch / "checkpoint",
        started=time.monotonic(),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory, encoder):
    described_app = read_apps(SAMPLE / "apps.jsonl")[:1]
    model, scores = trained(HISTORY, described_app, tmp_path_factory.mktemp("scratch"))
    assert scores["derived_labels"] > 50
    folder = tmp_path_factory.mktemp("model")
    model.save(folder)
    seal(folder, history_cursor=0, pairs={}, scores=scores)
    return folder


@pytest.fixture
def drafter(folder):
    return Drafter.load(folder, DraftingSettings(device="cpu"))


def review(text="Love this app, so easy to use", rating=5, **fields):
    return Review(**{"app_id": APP, "review_id": "new", "text": text, "rating": rating} | fields)


def decide(drafter, asked, **policy):
    return drafter.draft([asked], lambda _: AppPolicy(**policy))[0]


def test_routine_reviews_are_posted_and_the_others_held(drafter):
    choices = zip(ARRIVING, drafter.draft(ARRIVING, lambda _: AppPolicy()), strict=True)
    posted = {r.review_id for r, choice in choices if not route(r, choice, AppState()).reasons}
    assert len(posted) >= 15
    assert posted.isdisjoint(f"new-{n:02}" for n in (6, 11, 15, 18, 25, 29, 31, 35, 37))


def test_a_batch_decides_as_one_at_a_time_does(drafter):
    for asked, batched in zip(
        ARRIVING, drafter.draft(ARRIVING, lambda _: AppPolicy()), strict=True
    ):
        alone = decide(drafter, asked)
        assert (alone.draft, alone.reasons) == (batched.draft, batched.reasons)


def test_groups_of_any_size_keep_each_decision_with_its_review(drafter, monkeypatch):
    asked = [*ARRIVING, review(app_id="com.example.other"), *ARRIVING[::-1]]
    whole = drafter.draft(asked, lambda _: AppPolicy())
    monkeypatch.setattr(nn.drafting.groups, "_REVIEWS_AT_A_TIME", 3)
    monkeypatch.setattr(drafter.model.runner.engine, "preferred_batch", 7)
    in_pieces = drafter.draft(asked, lambda _: AppPolicy())
    assert len({decision.draft for decision in whole}) > 20
    assert [(d.draft, d.reasons) for d in in_pieces] == [(d.draft, d.reasons) for d in whole]


def test_a_pairs_signals_dont_depend_on_the_other_pairs(drafter):
    drafted = drafter.draft_with_contexts(
        [r for r in ARRIVING if r.app_id == APP], lambda _: AppPolicy()
    )
    contexts = [context for context, _ in drafted]
    together = signals_for(
        contexts,
        [context.templates() for context in contexts],
        drafter.model.stats,
        drafter.model.reply_reader,
    )
    for context, signals in zip(contexts, together, strict=True):
        (alone,) = signals_for(
            [context], [context.templates()[-1:]], drafter.model.stats, drafter.model.reply_reader
        )
        assert alone[0] == pytest.approx(signals[-1], abs=1e-5)


def test_drafting_on_a_cpu_imports_no_torch(folder):
    script = f"""
import sys, pathlib
from nn.drafting.drafter import AppPolicy, Drafter, DraftingSettings, Review
drafter = Drafter.load(pathlib.Path(sys.argv[1]), DraftingSettings(device="cpu"))
asked = Review(app_id="{APP}", review_id="new", text="Love it")
((context, _),) = drafter.draft_with_contexts([asked], lambda _: AppPolicy())
print(bool(context.decoded.template), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, folder]).split() == [
        b"True",
        b"False",
    ]


def test_drafts_hold_only_their_own_apps_contacts_and_nothing_of_the_review(drafter):
    asked = [r.model_copy(update={"text": f"{r.text} zorp@example.net"}) for r in ARRIVING]
    for one, decision in zip(asked, drafter.draft(asked, lambda _: AppPolicy()), strict=True):
        own = {c for pair in HISTORY if pair.app_id == one.app_id for c in contacts(pair.reply)}
        for candidate in decision.candidates:
            assert set(contacts(candidate.text)) <= own
            assert "zorp" not in candidate.text


@pytest.mark.parametrize(
    ("asked", "policy", "reason"),
    [
        (review(app_id="com.example.other"), {}, Reason.NO_HISTORY),
        (review("Diese Anwendung gefällt mir wirklich ausgezeichnet"), {}, Reason.FOREIGN_LANGUAGE),
        (review("zxqv"), {}, Reason.UNFAMILIAR),
        (review("I reinstalled it and it still crashes", 2), {}, Reason.ALREADY_TRIED),
        (review(), {"signature": "x" * 350}, Reason.TOO_LONG),
        (review(), {"signature": "{agent}"}, Reason.LEFTOVER_SLOT),
        (review(), {"signature": "Cheerio", "never_post_words": ["cheerio"]}, Reason.BANNED_WORD),
        (review(), {"min_confidence": 1}, Reason.LOW_CONFIDENCE),
    ],
)
def test_why_a_review_is_held(drafter, asked, policy, reason):
    assert decide(drafter, review()).reasons == ()
    assert reason in decide(drafter, asked, **policy).reasons


def test_the_app_store_takes_a_longer_reply(drafter):
    decision = decide(drafter, review(store="appstore"), signature="x" * 350)
    assert decision.reasons == ()
    assert decision.draft.text.endswith(" " + "x" * 350)


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("Thanks, Oliver!", Reason.OTHER_NAME),
        ("Write to other@example.net.", Reason.UNKNOWN_CONTACT),
        ("Thanks the for you we.", Reason.GARBLED),
        ("It has been fixed.", Reason.STATED_FACT),
        ("We will call you.", Reason.PROMISE),
        ("Please give us five stars.", Reason.ASKS_FOR_RATING),
        ("Thanks for the two stars.", Reason.WRONG_STARS),
        ("Vielen Dank für die freundliche Bewertung unserer Anwendung.", Reason.WRONG_LANGUAGE),
    ],
)
def test_when_core_writes_something_wrong_a_retrieved_reply_is_used(drafter, template, reason):
    ((context, _),) = drafter.draft_with_contexts([review()], lambda _: AppPolicy())
    context = replace(context, by_core={template: ()})
    assert reason in draft_reasons(template, fill(template, ""), context, AppPolicy())
    (decision,) = drafter.choose([context], [context.templates()], AppPolicy())
    assert (decision.draft.source, decision.reasons) == (Source.RETRIEVED, ())


def test_replies_are_added_and_retired_without_training(drafter):
    asked = review("the hovercraft widget is full of eels", 2, author="Mia Weber")
    reply = "Hi Tom, sorry! Long-press the hovercraft widget and choose Drain."
    pair = review(asked.text, 2, review_id="old", author="Tom", reply=reply)
    drafter.apply_history_changes([pair], [])
    decision = decide(drafter, asked)
    assert decision.draft.text == reply.replace("Tom", "Mia")
    assert decision.similar_reviews[0].review_id == "old"
    assert decision.draft.rests_on[0] == Basis(BasisKind.PAST_REPLY, "old")
    drafter.apply_history_changes([], [pair.key])
    decision = decide(drafter, asked)
    assert not any("hovercraft" in c.text for c in decision.candidates)


def test_a_worker_that_kept_its_index_agrees_with_one_that_has_just_started(drafter):
    chance, asked = random.Random(0), [r for r in ARRIVING if r.app_id == APP]
    answered = [r for r in HISTORY if r.app_id == APP]
    added, retired, histories = {}, set(), []
    for number in range(40):
        if number % 13 == 12:
            retired.add(gone := chance.choice([*added, answered[number].key]))
            added.pop(gone, None)
            drafter.apply_history_changes([], [gone])
        else:
            like = chance.choice(answered)
            changes = {"review_id": f"added-{number}", "text": f"{like.text} zork{number}"}
            pair = like.model_copy(update=changes)
            added[pair.key] = pair
            drafter.apply_history_changes([pair], [])
        histories.append(drafter.finder.histories.of(APP, AppPolicy()))
        if number % 5 == 4:
            started = Drafter(drafter.model)
            started.apply_history_changes(list(added.values()), retired)
            ours, theirs = (d.draft(asked[:12], lambda _: AppPolicy()) for d in (drafter, started))
            assert [(c.candidates, c.reasons, c.similar_reviews) for c in ours] == [
                (c.candidates, c.reasons, c.similar_reviews) for c in theirs
            ]
            assert [c.confidence for c in ours] == pytest.approx(
                [c.confidence for c in theirs], abs=2e-4
            )
    assert 3 < len(set(histories)) <= 25  # At this size, every other reply is added in place.


def test_a_reply_added_to_a_kept_index_is_found_by_its_new_words(drafter):
    reply, kept = "Sorry! Long-press the {} and choose Drain, or write to {}@example.org.", 0
    for word in ("hovercraft", "zeppelin", "trebuchet"):
        before = drafter.finder.histories.of(APP, AppPolicy())
        pair = review(f"the {word} is full of eels", 2, review_id=word)
        said = reply.format(word, word)
        drafter.apply_history_changes([pair.model_copy(update={"reply": said})], [])
        decision = decide(drafter, pair)
        assert max(decision.similar_reviews, key=lambda one: one.similarity).review_id == word
        assert said in [candidate.text for candidate in decision.candidates]
        kept += drafter.finder.histories.of(APP, AppPolicy()) is before
    assert kept


def test_one_edit_changes_a_contact_in_every_draft_of_a_trained_model(drafter):
    old, new = "hello@larderly.example.com", "care@example.org"
    drafter.set_voices({APP: Voice(contacts={old: Edit(Action.REPLACE, new)})}, lambda _: ())
    decisions = drafter.draft([r for r in ARRIVING if r.app_id == APP], lambda _: AppPolicy())
    candidates = [c for d in decisions for c in d.candidates]
    assert not any(old in c.text for c in candidates)
    assert any(new in c.text for c in candidates)


def test_core_joins_the_teams_sentences_and_gets_no_credit_for_a_copy(drafter):
    by_id = {pair.review_id: pair for pair in HISTORY}
    joined = 0
    for context, choice in drafter.draft_with_contexts(ARRIVING, lambda _: AppPolicy()):
        said = context.history.uses
        for candidate in choice.candidates:
            template = to_template(candidate.text, context.reading.review.author)
            assert "¶" not in candidate.text
            if candidate.source is Source.CORE:
                joined += 1
                assert not said[wording_key(template)]
                # An erasure finds it by the reply that its fitting sentence came from.
                first = by_id[candidate.rests_on[0].id]
                theirs = sentences(to_template(first.reply, first.author))
                assert set(map(wording_key, theirs)) & set(map(wording_key, sentences(template)))
    assert joined >= 3


def test_sentences_in_a_new_order_are_fluent_and_words_in_one_are_not(drafter):
    history = drafter.finder.histories.of(APP, AppPolicy())
    long = (sentences(one.template) for one in history.past_replies)
    first, second = list(dict.fromkeys(said for said in long if len(said) > 2))[:2]
    assert history.is_fluent(first[0] + second[-1])
    assert not history.is_fluent(" ".join(reversed(first[1].split())))


def test_the_papers_core_is_given_no_opening(drafter):
    runner = drafter.model.runner
    runner.settings = runner.settings.model_copy(update={"join_sentences": False})
    for context, _ in drafter.draft_with_contexts(ARRIVING, lambda _: AppPolicy()):
        assert list(context.by_core) == [context.decoded.template]


def test_a_model_folder_holds_no_review_and_no_pickle(folder):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors"}
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    assert not any(pair.text.encode() in content for pair in HISTORY if len(pair.text) > 30)
    assert not any(pair.author.encode() in content for pair in HISTORY if " " in pair.author)


def test_a_changed_model_file_is_refused(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "filter.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match=r"filter\.safetensors is missing or has changed"):
        Drafter.load(copy, DraftingSettings())


def test_a_few_hundred_real_pairs_give_well_formed_drafts(real_data, tmp_path):
    file = real_data / "formats/google-play-scraper-habitica.csv"
    pairs = oldest_first(read_reviews(file, app_id="app").reviews)
    model, _ = trained(pairs[:300], [], tmp_path)
    malformed = {Reason.GARBLED, Reason.LEFTOVER_SLOT, Reason.OTHER_NAME, Reason.TOO_LONG}
    for decision in Drafter(model).draft(pairs[300:], lambda _: AppPolicy()):
        assert decision.draft.text
        assert malformed.isdisjoint(decision.reasons)


def test_one_reply_is_enough_to_train_on_and_none_is_an_error(tmp_path):
    model, _ = trained([review(reply="Thanks a lot!")], [], tmp_path)
    assert decide(Drafter(model), review()).draft.text == "Thanks a lot!"
    with pytest.raises(UserError, match="None of the 1 past replies can be said again"):
        trained([review(reply="It has been fixed.")], [], tmp_path)
