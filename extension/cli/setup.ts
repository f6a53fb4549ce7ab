import type { BootResult } from '../client/api';
import { describeSkippedSetup } from '../client/project-file';
import { messageOf } from '../sandbox/errors';
import type { Invocation } from './invocation';

/** Its output goes to stderr, since stdout is for what was asked for. A failure leaves the sandbox usable. */
export async function runSetup(
  invocation: Invocation,
  { name, isolated }: BootResult,
  setup: string,
): Promise<void> {
  const { console } = invocation;
  if (!isolated) return console.warn(describeSkippedSetup(name));
  console.note(`Setting up: ${setup}`);
  const command = (await invocation.service()).exec(
    { name, argv: ['sh', '-c', setup] },
    {
      signal: invocation.interrupted,
      onOutput: (data) => new Promise((resolve) => process.stderr.write(data, () => resolve())),
    },
  );
  void command.endInput();
  const { code, warnings } = await command.result.catch((error: unknown) => ({
    code: 1,
    warnings: [messageOf(error)],
  }));
  for (const warning of warnings) console.warn(warning);
  if (code !== 0) console.warn(`The set-up command exited with ${code}.`);
}
