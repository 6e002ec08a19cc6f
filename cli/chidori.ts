// The `chidori` command. The files imported here only declare commands; each loads its work when it runs.
import { registerControlCommands } from "./control-commands.ts";
import { registerProjectCommands } from "./project-commands.ts";
import { registerRunCommands } from "./run-commands.ts";
import { registerServeCommand } from "./serve.ts";
import { createProgram, runProgram, withExamples } from "./support/program.ts";

const program = createProgram("chidori", "Run TypeScript agents durably: journaled, resumable and supervised.");
withExamples(program, ["chidori init -t worker", "chidori run agent.ts -i name=Ada", "chidori help agents"]);

registerRunCommands(program);
program.commandsGroup("Serving:");
registerServeCommand(program);
program.commandsGroup("Project:");
registerProjectCommands(program);
registerControlCommands(program);

program.commandsGroup("Help:").helpCommand("help [command]", "show the help of a command");

void runProgram(program);
