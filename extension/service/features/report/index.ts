// What a sandbox's code did, as far as it is known, with or without the sandbox.
import * as z from 'zod';
import { hasCode, messageOf, SandpiperError } from '../../../sandbox/errors';
import type { Report } from '../../../sandbox/report';
import { call, flag, slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { SandboxReport, type ReportUses } from './sandbox-report';
import { ReportStore } from './store';

const ReportOptions = z
  .object({
    /** Answers at once, without looking into the sandbox. */
    asKnown: flag,
    /** Of the sandboxes that have had the name, this one. */
    identity: text,
  })
  .partial();

export function reportFeature(
  service: Pick<ServiceContext, 'home' | 'sandbox' | 'sandboxes' | 'perSandbox' | 'redact'>,
  uses: ReportUses,
) {
  const store = new ReportStore(service.home, () => service.sandboxes.map(({ record }) => record));
  const reports = service.perSandbox((sandbox) => new SandboxReport(sandbox, uses, store));
  for (const runner of [uses.commands, uses.terminals])
    runner.onDidRun((sandbox, argv, code) =>
      reports.of(sandbox).commands.add(argv.map(service.redact), code),
    );

  const feature = {
    calls: {
      /** The sandboxes that exist, and then those whose reports are kept, the last to end first. */
      reports: call([], async (): Promise<{ name: string; identity: string; endedAt?: number }[]> => [
        ...service.sandboxes.map(({ record: { name, identity } }) => ({ name, identity })),
        ...(await store.ofGone()),
      ]),
      /** Never wakes. For a sandbox that is gone, the last that was stored. */
      report: slowCall(
        [text, ReportOptions],
        async ([name, { asKnown = false, identity }], task): Promise<Report> => {
          let absence = `${name} is another sandbox by now.`;
          try {
            const sandbox = service.sandbox(name);
            if ((identity ?? sandbox.record.identity) === sandbox.record.identity)
              return await reports.of(sandbox).gather(task, asKnown);
          } catch (error) {
            if (!hasCode(error, 'not-found')) throw error;
            absence = messageOf(error);
          }
          const stored = await (identity === undefined
            ? store.lastNamed(name)
            : store.read({ name, identity }));
          if (stored) return stored;
          throw new SandpiperError('not-found', `${absence} No report of that name is kept either.`);
        },
      ),
    },
  } satisfies Feature;
  return {
    ...feature,
    /** For a new sandbox, before anything has run in it. */
    beginInspection: async (name: string): Promise<void> => {
      const sandbox = service.sandbox(name);
      if (sandbox.session) await reports.of(sandbox).beginInspection(sandbox.session);
    },
  };
}
