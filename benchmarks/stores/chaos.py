"""Posts replies through both stand-ins while requests fail and delivery workers are killed."""

import argparse
import itertools
import os
import random
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.stores.delivery_workers import DeliveryWorkers
from benchmarks.stores.faults import COLLEAGUE, MOMENTS, Faults
from ingest.poller import poll
from ops.deploy.services import Postgres
from rejoinder.ledger import Ledger, State
from rejoinder.ledger.delivery.connections import Access
from rejoinder.ledger.schema.stores import store_calls
from rejoinder.records import Candidate, Choice, ReviewKey, Source, Store
from rejoinder.settings import Settings
from rejoinder.telemetry.logs import configure_logging
from tests.support.stores.appstore import ISSUER_ID, KEY_ID, AppStoreStandIn
from tests.support.stores.play import PlayStandIn
from tests.support.stores.stand_in import Listed
from workers.runtime.one_process import run_stages

_PLAY_APPS = [f"com.example.app{number}" for number in range(8)]
_APPLE_APPS = [f"ios:{number}" for number in range(1001, 1005)]
_TIMEOUT_SECONDS = 1.5  # Beyond the latency.
_DAY = 86_400
# Beside the replies, this share of each kind of review must get none.
_OVERTAKEN_SHARE = 0.02
_OVERTAKEN = ("answered", "edited", "contested")


def _reply_to(review_id: str) -> str:
    return f"Thank you for review {review_id} 😀"


def _prepare(
    settings: Settings,
    ledger: Ledger,
    play: PlayStandIn,
    apple: AppStoreStandIn,
    replies: int,
    crowd: int,
) -> dict[str, list[Listed]]:
    """Reviews by kind, each with a decided reply that only the store still lacks."""
    stores = dict.fromkeys(_PLAY_APPS, play) | dict.fromkeys(_APPLE_APPS, apple)
    sizes = {"plain": replies} | dict.fromkeys(_OVERTAKEN, max(int(replies * _OVERTAKEN_SHARE), 1))
    apps, chance = itertools.cycle(stores), random.Random(0)
    kinds = {
        kind: [
            stores[app].add(
                app,
                f"{kind}-{number:06}",
                rating=chance.randint(1, 5),
                written_at=time.time() - chance.uniform(1, 6) * _DAY,
            )
            for number, app in zip(range(size), apps, strict=False)
        ]
        for kind, size in sizes.items()
    }
    for number in range(crowd):
        written_at = time.time() - chance.uniform(1, 6) * _DAY
        play.add(_PLAY_APPS[0], f"crowd-{number:06}", written_at=written_at, reply=COLLEAGUE)
    for app, store in stores.items():
        store.permitted.add(app)
        key = str(store.write_key(settings.home))
        ledger.connections.connect(
            Access(app, Store.PLAY, key)
            if store is play
            else Access(app, Store.APPSTORE, key, KEY_ID, ISSUER_ID)
        )
        ledger.connections.switch_posting(app, on=True)
        ledger.connections.answer_from(app, datetime.now(UTC) - timedelta(days=7))
        poll(settings, ledger, ledger.connections.require(app), everything=True)
        ledger.connections.take_poll(app, _DAY)  # Only the check before posting sees what follows.
    while lease := ledger.drafting.lease():
        drafts = [Candidate(_reply_to(one.review_id), Source.SAVED) for one in lease.reviews]
        ledger.drafting.decide(lease, [Choice((draft,)) for draft in drafts])
    run_stages(settings, ledger, post_only_for=())
    # That reading was an hour ago.
    play.refill_quotas()
    apple.refill_quotas()
    ledger.database.change(store_calls.delete())
    for review in kinds["answered"]:
        review.reply = COLLEAGUE
    for review in kinds["edited"]:
        review.text, review.rating, review.written_at = "Lost my data", 1, time.time()
    return kinds


def _audit(ledger: Ledger, kinds: dict[str, list[Listed]]) -> dict[str, int]:
    """Counts that must all be 0, from what the stores saw."""
    everything = [review for of_kind in kinds.values() for review in of_kind]
    entries = ledger.reviews.get_many([ReviewKey(one.app, one.id) for one in everything])
    right = {"plain": State.POSTED, "edited": State.RECEIVED}
    return {
        "reviews without their reply": sum(r.reply != _reply_to(r.id) for r in kinds["plain"]),
        "reviews with a second POST": sum(len(r.posts) > 1 for r in everything),
        "colleagues' replies overwritten": sum(COLLEAGUE in r.overwritten for r in everything),
        "replies to edited reviews": sum(len(r.posts) for r in kinds["edited"]),
        "wrong states in the ledger": sum(
            entries[ReviewKey(one.app, one.id)].state is not right.get(kind, State.ANSWERED)
            for kind, of_kind in kinds.items()
            for one in of_kind
        ),
    }


def run(options: argparse.Namespace) -> bool:
    with ExitStack() as stack:
        play, apple = stack.enter_context(PlayStandIn()), stack.enter_context(AppStoreStandIn())
        url = None if options.sqlite else stack.enter_context(Postgres(fsync=False)).url
        settings = Settings(
            home=Path(stack.enter_context(tempfile.TemporaryDirectory())),
            trust={"audit_share": 0},  # The run counts posted replies.
            # The waits are short, so that the run is. The quotas and attempts are the defaults.
            ledger={
                "url": url,
                "lease_seconds": 3,
                "first_retry_seconds": 0.5,
                "longest_retry_seconds": 4,
            },
            workers={"sweep_seconds": 1},
            stores={
                "play_url": play.url,
                "appstore_url": apple.url,
                "timeout_seconds": options.latency + _TIMEOUT_SECONDS,
                "poll_seconds": 2,  # How long replies wait after two 401s in a row.
            },
        )
        ledger = stack.enter_context(Ledger(settings))
        kinds = _prepare(settings, ledger, play, apple, options.replies, options.crowd)
        play.latency = apple.latency = options.latency

        workers = DeliveryWorkers(settings, options.workers)
        stack.callback(workers.close)
        faults = Faults(
            options.seed,
            options.faults,
            settings.stores.timeout_seconds,
            [options.replies * (n + 1) // (options.kills + 1) for n in range(options.kills)],
            [review.id for review in kinds["contested"]],
            workers.kill,
        )
        play.fault, apple.fault = faults.at(play), faults.at(apple)
        started = time.monotonic()
        for turn in itertools.count():
            waiting = sum(ledger.deliveries.backlog().values())
            if not waiting or time.monotonic() - started > options.seconds:
                break
            if turn % 20 == 0:
                print(f"{waiting:,} waiting", file=sys.stderr)
            workers.fill()
            time.sleep(0.5)
        seconds = time.monotonic() - started
        workers.close()
        time.sleep(settings.stores.request_seconds)  # A late request would still count.
        failures = _audit(ledger, kinds)

    failures["requests over a store's quota"] = play.over_quota + apple.over_quota
    failures["kills not made"] = options.kills - faults.kills.total()
    overtaken = sum(len(kinds[kind]) for kind in _OVERTAKEN)
    print(f"{options.replies:,} replies, and {overtaken} that must not go out, in {seconds:.0f} s")
    print(f"{faults.faults.total():,} faults in {faults.requests:,} requests of {play.latency} s:")
    print("  " + "; ".join(f"{fault}: {count}" for fault, count in sorted(faults.faults.items())))
    print("workers killed: " + ", ".join(f"{faults.kills[m]} {m} a POST" for m in MOMENTS))
    for what, count in failures.items():
        print(f"{count:>6}  {what}")
    return not any(failures.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stores.chaos", description=__doc__)
    parser.add_argument("--replies", type=int, default=2_000)
    parser.add_argument("--faults", type=float, default=0.1, help="the share of requests")
    parser.add_argument("--latency", type=float, default=0.5, help="seconds, on every request")
    parser.add_argument("--crowd", type=int, default=2_000, help="one Play app's other reviews")
    parser.add_argument("--kills", type=int, default=18)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=600, help="when to give up")
    parser.add_argument("--sqlite", action="store_true", help="in place of PostgreSQL")
    options = parser.parse_args()
    # The environment outranks arguments in `Settings`, and could name a real store or ledger.
    for name in [name for name in os.environ if name.upper().startswith("REJOINDER_")]:
        del os.environ[name]
    os.environ["no_proxy"] = "127.0.0.1"
    configure_logging("error")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    sys.exit(0 if run(options) else 1)


if __name__ == "__main__":
    main()
