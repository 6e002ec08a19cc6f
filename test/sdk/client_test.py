"""Run by python.test.ts, which starts the servers."""

import os
import unittest

import chidori
from chidori import AgentClient, Checkpoint, HttpError, SignalQueued


class RealServer(unittest.TestCase):
    def setUp(self):
        self.client = AgentClient(os.environ["URL"] + "/", api_key=os.environ["KEY"])

    def test_a_saved_checkpoint_replays(self):
        self.assertEqual(self.client.health(), {"status": "ok"})
        first = self.client.run({}, session_id="a b?")
        self.assertEqual((first.id, first.ok, first.output[0]), ("a b?", True, "héllo"))
        first.checkpoint().save("saved.json")
        loaded = Checkpoint.load("saved.json")
        self.assertEqual(loaded, self.client.get_checkpoint(first.id))
        for again in self.client.replay(loaded), first.replay(), self.client.replay_session(first.id):
            self.assertEqual(again.output, first.output)
        self.assertEqual(self.client.get_snapshot_manifest(first.id)["run_id"], first.run_id)
        self.assertIn(first.id, [session["id"] for session in self.client.list_sessions()])

    def test_a_pause_is_answered_once(self):
        asking = self.client.run({"do": "ask"})
        self.assertEqual((asking.ok, asking.pending_seq, asking.pending_prompt), (False, 1, "Name?"))
        self.assertEqual(self.client.resume(asking.id, "Ada").output, "Ada")
        with self.assertRaisesRegex(HttpError, "HTTP 409") as late:
            self.client.resume(asking.id, "again")
        self.assertEqual((late.exception.status, late.exception.method), (409, "POST"))
        self.assertIn("completed", late.exception.detail)

    def test_signals_approvals_and_cancel(self):
        waiting = self.client.run({"do": "wait"})
        self.assertEqual(self.client.signal(waiting.id, "other"), SignalQueued(waiting.id, "queued", "other", 1))
        self.assertEqual(self.client.get_holdings(waiting.id)["signal_inbox"]["queued"], 1)
        self.assertEqual(self.client.signal(waiting.id, "go", 5).output, 5)
        writing = self.client.run({"do": "write"}, "supervised")
        self.assertEqual(writing.pending_approval["target"], "workspace:write")
        self.assertEqual(self.client.approve(writing.id).output, "a.txt")
        doomed = self.client.run({}, agent="worker.ts")
        self.assertEqual(self.client.cancel(doomed.id, "enough")["status"], "cancelled")
        self.assertEqual(self.client.get_session(doomed.id).error, "enough")

    def test_a_stream_yields_as_events_come_and_can_be_rejoined(self):
        stream = self.client.stream({"do": "wait"})
        paused = next(stream)
        self.assertEqual(self.client.signal(paused["id"], "go", "é").status, "delivered_live")
        call, done = stream
        self.assertEqual((call["type"], call["record"]["function"]), ("call", "signal"))
        self.assertEqual(done, {"type": "done", "id": paused["id"], "status": "completed", "output": "é"})
        self.assertEqual(list(self.client.attach(paused["id"], call.event_id)), [done])

    def test_detached_agents_and_recipes(self):
        self.assertIn({"name": "agent.ts", "default": True}, self.client.list_agents())
        self.assertEqual([agent["name"] for agent in self.client.list_detached_agents()], ["worker"])
        self.assertEqual(self.client.send_to_detached_agent("worker", "job", 1), {"delivered": True})
        self.client.stop_detached_agent("worker")
        self.assertEqual(self.client.get_detached_agent("worker")["status"], "stopped")
        self.assertEqual([recipe["name"] for recipe in self.client.list_recipes()], ["yearly"])
        self.assertTrue(self.client.get_session(self.client.run_recipe("yearly")["session_id"]).ok)

    def test_headers_override_the_key(self):
        client = AgentClient(os.environ["URL"], api_key=os.environ["KEY"], headers={"Authorization": "Bearer wrong"})
        with self.assertRaisesRegex(HttpError, "HTTP 401"):
            next(client.stream({}))


class FaultyServer(unittest.TestCase):
    def test_each_kind_of_failure_has_its_own_error(self):
        def client(fault, **options):
            return AgentClient(f"{os.environ['URL']}/{fault}", retry_delay_seconds=0.001, **options)

        self.assertEqual(client("flaky").health(), {"status": "ok"})
        self.assertRaisesRegex(HttpError, "HTTP 503", client("flaky").run, {})
        self.assertRaises(chidori.ConnectionError, client("reset").health)
        self.assertRaisesRegex(chidori.AgentClientError, "not JSON", client("html").health)
        stream = client("cut").stream({})
        self.assertEqual(next(stream), {"type": "call", "record": {"seq": 1}})
        self.assertRaises(chidori.ConnectionError, next, stream)
        with self.assertRaises(chidori.TimeoutError) as timed_out:
            client("silent", timeout_seconds=0.1).run({})
        self.assertEqual(timed_out.exception.timeout_seconds, 0.1)


if __name__ == "__main__":
    unittest.main(warnings="error")
