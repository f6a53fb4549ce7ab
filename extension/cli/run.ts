import type { DestroyResult } from '../client/api';
import { messageOf } from '../sandbox/errors';
import { bootRequest, bootSandbox, type BootFlags } from './boot';
import { reportLosses } from './destroy';
import { commandOptions, runCommand, type ExecFlags } from './exec';
import { EXIT, exitCodeFor } from './exit-codes';
import type { Invocation } from './invocation';
import { reportSync } from './sync';

export interface RunFlags extends BootFlags, ExecFlags {
  keep?: string[];
}

export async function run(invocation: Invocation, argv: string[], flags: RunFlags): Promise<number> {
  const { console } = invocation;
  const { name, identity, outcome, sync } = await bootSandbox(
    invocation,
    bootRequest({ ...flags, sync: flags.sync ?? '.' }),
  );
  if (sync) reportSync(console, name, sync);

  let code: number;
  try {
    ({ code } = await runCommand(invocation, { name, argv, sync: true, ...commandOptions(flags) }));
  } catch (error) {
    console.warn(messageOf(error));
    code = exitCodeFor(error);
  }

  let trouble: number;
  try {
    const { call } = await invocation.service();
    const kept = flags.keep ? await call.keep(name, flags.keep) : [];
    console.list('Brought back:', kept);
    if (outcome !== 'created') {
      console.warn(`${name} was there before this run, so it is kept.`);
      return code;
    }
    const request = { identity, endPrograms: true };
    const result = await invocation.task((_, task) => call.destroy(name, request, task), {
      cancellable: false,
    });
    trouble = report(invocation, name, result, kept);
  } catch (error) {
    console.warn(`${name} is kept: ${messageOf(error)}`);
    trouble = EXIT.failed;
  }
  return code || trouble;
}

function report({ console }: Invocation, name: string, result: DestroyResult, kept: string[]): number {
  if (result.outcome === 'would-lose') {
    console.warn(`${name} is kept, because not all of its work came back.`);
    reportLosses(console, result.losses);
    console.note(
      `See "sandpiper changes ${name}" or "sandpiper export ${name} DIR", then "sandpiper destroy ${name}".`,
    );
    return EXIT.decision;
  }
  const ignored = result.losses.find(({ kind }) => kind === 'ignored')?.items ?? [];
  const brought = new Set(kept);
  const partly = kept.length > 0 ? ', but for what was brought back' : '';
  console.list(
    `Ignored output was dropped${partly} (--keep GLOB brings it back):`,
    ignored.filter((path) => !brought.has(path)),
  );
  return EXIT.done;
}
