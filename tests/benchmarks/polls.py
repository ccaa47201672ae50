"""Years of five-minute polls: a few hours of the emulator's, landed again and again at later times."""

import hashlib
import re
import tempfile
from datetime import datetime, timedelta

import zstandard

from bronze.lake import Lake
from bronze.ledger import SEGMENT_ENTRIES, Entry, entry_key
from bronze.objects import object_key
from bronze.observation import Kind, Observation
from pipelines.emulator import Emulator
from tests.benchmarks.watching import by_polling

N_ENDPOINTS, JOBS_PER_HOUR = 5, 0.5
RECORDED = timedelta(hours=2)
POLLS_PER_DAY = 24 * 12
# Each endpoint has new workers this often.
WORKERS_LAST = timedelta(days=1)


class PollHistory:
    def __init__(self, lake):
        self.lake, self.n_polls = lake, len(lake.ledger)
        with tempfile.TemporaryDirectory() as folder, Emulator(1) as emulator:
            for number in range(N_ENDPOINTS):
                endpoint_id = emulator.add_endpoint(f"e{number}", max_workers=2, flashboot=number % 2 == 0)
                emulator.add_traffic(endpoint_id, per_hour=JOBS_PER_HOUR)
            recorded, self.year = Lake.at(folder), emulator.clock.now().year
            # The first poll reaches back for what later ones do not repeat.
            by_polling(recorded, emulator, 1)
            by_polling(recorded, emulator, RECORDED.total_seconds())
            self.first, *self.polls = [
                [(seen, recorded.read(seen).text()) for seen in entry.observations]
                for entry in recorded.ledger.entries()
            ]
        self.polls = self.polls[: RECORDED // timedelta(minutes=5)]
        texts = "".join(text for poll in self.polls for _, text in poll)
        worker_ids = set(re.findall(r'"(?:worker_id":"|workers/\w+/)(\w{14})"', texts))
        # A date with its hour, with or without the year, or a worker.
        self.moving = re.compile(rf"((?:{self.year}-)?\d\d-\d\d[T ]\d\d(?=:)|{'|'.join(sorted(worker_ids))})")
        self.parts = {text: self.moving.split(text) for poll in (self.first, *self.polls) for _, text in poll}
        lake.create()

    def land(self, n_polls):
        """In the lake's format, without the flushes and the redaction that would make this take an hour."""
        compressor = zstandard.ZstdCompressor(write_checksum=True)
        for number in range(self.n_polls, self.n_polls + n_polls):
            turn, place = divmod(max(number - 1, 0), len(self.polls))
            shift, observations = turn * RECORDED, []
            for seen, text in self.polls[place] if number else self.first:
                # No build reads the cursors.
                content = self._moved(text, timedelta() if seen.kind == Kind.RUNPOD_CURSORS else shift)
                sha256 = hashlib.sha256(content).hexdigest()
                if not self.lake.storage.exists(object_key(sha256)):
                    self._write(object_key(sha256), compressor.compress(content))
                observations.append(
                    Observation(seen.kind, seen.origin, seen.observed_at + shift, sha256, len(content))
                )
            if number % SEGMENT_ENTRIES:
                self._write(entry_key(number), Entry(number, True, tuple(observations)).to_bytes())
            else:
                self.lake.commit(observations, is_simulated=True)
        self.n_polls += n_polls

    def land_until_a_poll_with_logs(self):
        """Leaves the lake one poll short of the dearest kind: the one with the most log lines."""
        sizes = [
            sum(seen.n_bytes for seen, _ in poll if seen.kind == Kind.RUNPOD_LOGS) for poll in self.polls
        ]
        self.land((sizes.index(max(sizes)) + 1 - self.n_polls) % len(self.polls))

    def _moved(self, text, shift):
        parts = self.parts[text].copy()
        moves = {part: self._move(part, shift) for part in set(parts[1::2])}
        parts[1::2] = map(moves.get, parts[1::2])
        return "".join(parts).encode()

    def _move(self, part, shift):
        if "-" not in part:
            return f"{part[:9]}{shift // WORKERS_LAST:05d}"
        moved = datetime.fromisoformat(f"{self.year}-{part[-8:]}") + shift
        return moved.isoformat(part[-3], "hours")[-len(part) :]

    def _write(self, key, content):
        path = self.lake.storage.local_path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
