import { CommanderError } from 'commander';
import { readBuild } from '../client/launch-service';
import { treatArchivesAsFiles } from '../sandbox/electron';
import { messageOf } from '../sandbox/errors';
import { EXIT, exitCodeFor } from './exit-codes';
import { withName } from './implied-name';
import { Invocation } from './invocation';
import { createProgram } from './program';

async function main(): Promise<number> {
  const invocation = new Invocation(__dirname);
  let code: number = EXIT.done;
  try {
    treatArchivesAsFiles();
    const program = createProgram(invocation, readBuild(__dirname).version, (result) => (code = result));
    await program.parseAsync(await withName(invocation, program, process.argv.slice(2)), { from: 'user' });
    return code;
  } catch (error) {
    // It has printed its own message, or the help that was asked for.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    invocation.console.warn(messageOf(error));
    return invocation.interrupted.aborted ? EXIT.interrupted : exitCodeFor(error);
  }
}

// A reader that has gone, such as `head`, is noticed by whoever writes.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

// The connection and stdin would keep the process alive. Pipes are emptied first.
void main().then((code) =>
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code))),
);
