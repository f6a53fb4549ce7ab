import { requireReports } from '../client/report/inspection';
import { messageOf, SandpiperError } from '../sandbox/errors';
import { bootSandbox, type BootFlags } from './boot';
import { commandOptions, runCommand, type ExecFlags } from './exec';
import { EXIT, exitCodeFor } from './exit-codes';
import type { Invocation } from './invocation';
import { printReport } from './report-text';

export type InspectFlags = BootFlags & ExecFlags;

/** As `run`, but nothing comes back. The report is given however the command ends. */
export async function inspect(invocation: Invocation, argv: string[], flags: InspectFlags): Promise<number> {
  const { console } = invocation;
  if ((flags.syncMode ?? 'review') !== 'review')
    throw new SandpiperError('usage', 'inspect changes nothing here, so it takes no --sync-mode. Use run.');
  const options = commandOptions(flags);
  await requireReports((await invocation.service()).call);
  const { name, identity, sync } = await bootSandbox(invocation, {
    ...flags,
    ...{ sync: flags.sync ?? '.', syncMode: 'review', watch: false, inspect: true },
  });
  for (const { path, reason } of sync?.failed ?? []) console.warn(`${path} was not copied: ${reason}`);

  let code: number;
  try {
    ({ code } = await runCommand(invocation, { name, argv, temporary: true, ...options }));
  } catch (error) {
    console.warn(messageOf(error));
    code = exitCodeFor(error);
  }

  const regardless = { cancellable: false };
  try {
    const report = await invocation.task((call, task) => call.report(name, { identity }, task), regardless);
    console.print('');
    printReport(report);
  } catch (error) {
    console.warn(`There is no report: ${messageOf(error)}`);
    code ||= EXIT.failed;
  }
  const result = await invocation.task(
    (call, task) => call.destroy(name, { identity, force: true }, task),
    regardless,
  );
  if (result.outcome !== 'would-lose' && result.warning) console.warn(result.warning);
  return code;
}
