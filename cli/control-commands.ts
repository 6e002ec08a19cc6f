// The commands that drive a daemon.
import { type Command, Option } from "commander";
import { AGENT_STATUSES, POISON_MODES, RESTART_MODES, RUN_STATUSES } from "../src/api/grpc/vocabulary.ts";
import { amount, dirOption, durationMs, inputOption, modelOption, wholeNumber, withBudget } from "./support/options.ts";
import { command, lazy } from "./support/program.ts";

const TARGET = "\nA target is a run id or an agent's name, or <either>/<pid or name> for a child actor.";
const PAYLOAD = "\nA payload is JSON, @file, or else a plain string.";

/** A command that finds its daemon, and prints a table or JSON. */
function remote(...declaration: Parameters<typeof command>): Command {
  return command(...declaration)
    .optionsGroup("Common options:")
    .addOption(dirOption().env("CHIDORI_DIR"))
    .addOption(
      new Option("--addr <address>", "a daemon's --grpc address; https://host:port for TLS").env("CHIDORI_ADDR"),
    )
    .option("--json", "print JSON")
    .optionsGroup("Options:");
}

const choice = (flags: string, description: string, choices: readonly string[]) =>
  new Option(flags, description).choices(choices);
const timeout = (description: string) => new Option("--timeout-ms <ms>", description).argParser(wholeNumber);
const questionId = () => new Option("--id <question>", "which of several questions; `chidori runs` lists them");

export function registerControlCommands(program: Command): void {
  program.commandsGroup("With a daemon (chidorid):");
  registerAgentCommands(command(program, "agents", "spawn, message and manage detached agents", "chidori agents list"));

  remote(program, "tree [target]", "draw the supervision tree", "chidori tree --watch")
    .option("-w, --watch", "draw it again whenever it changes")
    .option("--limit <count>", "the most children to list for each node", wholeNumber)
    .action(lazy(() => import("./control/tree.ts"), "tree"));

  remote(program, "runs", "list runs and agents, with what each is waiting on", "chidori runs --status paused")
    .addOption(choice("--status <status>", "only these", RUN_STATUSES))
    .option("-n, --limit <count>", "only the newest (default: 100 in a table, all in JSON)", wholeNumber)
    .action(lazy(() => import("./control/runs.ts"), "runs"));

  const steer = () => import("./control/steer.ts");
  remote(program, "answer <target> <text>", "answer a run's question", 'chidori answer triage "ship it"')
    .addOption(questionId())
    .addHelpText("after", TARGET)
    .action(lazy(steer, "answer"));
  remote(program, "approve <target>", "allow a call that is waiting for approval", "chidori approve triage")
    .option("--deny", "refuse it instead")
    .addOption(questionId())
    .addHelpText("after", TARGET)
    .action(lazy(steer, "approve"));
  remote(
    program,
    "signal <target> <name> [payload]",
    "send a run a signal",
    `chidori signal triage review '{"ok":true}'`,
  )
    .addHelpText("after", TARGET + PAYLOAD)
    .action(lazy(steer, "signal"));
  remote(program, "cancel <target>", "abort a run and its descendants", "chidori cancel triage/actor-2")
    .option("--reason <text>", "stored as the run's error")
    .addHelpText("after", TARGET)
    .action(lazy(steer, "cancel"));
  remote(program, "budget <target>", "show or change what a run may spend", "chidori budget triage --usd 5")
    .option("--usd <usd>", "the new limit in dollars", amount)
    .option("--tokens <count>", "the new limit in tokens", wholeNumber)
    .addHelpText("after", TARGET)
    .action(lazy(steer, "budget"));

  registerDeadLetterCommands(
    command(program, "dead-letters", "inspect and retry messages that crashed an agent", "chidori dead-letters list"),
  );

  const cluster = () => import("./control/nodes.ts");
  const nodes = remote(program, "nodes", "list the nodes of the cluster", "chidori nodes").action(
    lazy(cluster, "list"),
  );
  remote(nodes, "drain <node>", "hand a node's agents to the others", "chidori nodes drain east-1").action(
    lazy(cluster, "drain"),
  );

  const store = () => import("./control/store.ts");
  remote(program, "backup <path>", "copy the live store to a new directory", "chidori backup /backups/monday").action(
    lazy(store, "backup"),
  );
  remote(program, "gc", "remove finished runs from the store", "chidori gc --older-than 30d")
    .requiredOption("--older-than <duration>", "only those that finished longer ago than this", durationMs)
    .action(lazy(store, "gc"));
}

function registerAgentCommands(agents: Command): void {
  const code = () => import("./control/agent-code.ts");
  const mail = () => import("./control/agent-mail.ts");
  const state = () => import("./control/agent-state.ts");

  const spawn = remote(
    agents,
    "spawn <file>",
    "start an agent",
    "chidori agents spawn triage.ts --name triage -i team=support",
  )
    .option("--name <name>", "its name, unique among live agents")
    .addOption(inputOption())
    .addOption(choice("--restart <mode>", "how it comes back from a crash; resume by default", RESTART_MODES))
    .option("--max-restarts <count>", "crashes in a row that it may have (default: 3)", wholeNumber)
    .option("--backoff-ms <ms>", "the wait before a restart, which doubles (default: 0)", wholeNumber)
    .addOption(choice("--poison <mode>", "what becomes of a message that crashes it", POISON_MODES))
    .option("--mailbox-limit <count>", "the most unread messages (default: 100000)", wholeNumber)
    .addOption(modelOption())
    .option("--supervisor <name>", "a supervisor to join")
    .option("--node <node>", "the node to run on, or any")
    .action(lazy(code, "spawn"));
  withBudget(spawn);

  remote(
    agents,
    "send <name> <signal> [payload]",
    "put a message in an agent's mailbox",
    `chidori agents send triage email '{"subject":"hi"}'`,
    "chidori agents send triage email --stdin < emails.jsonl",
  )
    .option("--id <key>", "a repeat of this key within 24 hours is not delivered again")
    .option("--stdin", "send one payload for each JSON line of stdin")
    .addHelpText("after", PAYLOAD)
    .action(lazy(mail, "send"));
  remote(
    agents,
    "ask <name> <signal> [payload]",
    "send a message and print the reply",
    "chidori agents ask triage count",
  )
    .addOption(timeout("how long to wait (default: 30000)"))
    .addHelpText("after", PAYLOAD)
    .action(lazy(mail, "ask"));

  remote(agents, "list", "list agents, newest first", "chidori agents list --status failed")
    .addOption(choice("--status <status>", "only these", AGENT_STATUSES))
    .action(lazy(state, "list"));
  remote(agents, "status <name>", "show an agent's state", "chidori agents status triage --json").action(
    lazy(state, "status"),
  );
  remote(agents, "logs <name>", "print an agent's log", "chidori agents logs triage -f")
    .option("-f, --follow", "go on until the agent ends")
    .action(lazy(() => import("./control/agent-logs.ts"), "logs"));
  remote(agents, "join <name>", "wait until an agent ends or pauses", "chidori agents join report --timeout-ms 60000")
    .addOption(timeout("then show it as it is"))
    .action(lazy(state, "join"));
  remote(agents, "stop <name>", "stop an agent, letting its calls in flight finish", "chidori agents stop triage")
    .addOption(timeout("abort them after this long (default: 60000)"))
    .action(lazy(state, "stop"));
  remote(agents, "restart <name>", "revive a failed or stopped agent", "chidori agents restart triage --skip-message")
    .option("--clean", "start again from its input")
    .option("--skip-message", "make a dead letter of the message that it died on")
    .action(lazy(state, "restart"));
  remote(
    agents,
    "upgrade <name> <file>",
    "move an agent to new code that replays its journal",
    "chidori agents upgrade triage triage.ts --dry-run",
  )
    .option("--dry-run", "only check")
    .option("--next", "switch at its next clean start or continueAsNew instead")
    .action(lazy(code, "upgrade"));
}

function registerDeadLetterCommands(letters: Command): void {
  const load = () => import("./control/dead-letters.ts");
  remote(
    letters,
    "list [name]",
    "list dead letters, of one agent or of all",
    "chidori dead-letters list triage",
  ).action(lazy(load, "list"));
  remote(letters, "redrive <id>", "put a dead letter back in its mailbox", "chidori dead-letters redrive <id>").action(
    lazy(load, "redrive"),
  );
  remote(letters, "drop <id>", "delete a dead letter", "chidori dead-letters drop <id>").action(lazy(load, "drop"));
}
