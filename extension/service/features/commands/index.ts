import * as z from 'zod';
import type { ExecResult } from '../../../client/model';
import { Interruption, messageOf } from '../../../sandbox/errors';
import { checkRequest } from '../../../sandbox/launch';
import { describeDecisions, describeSyncing, type SyncReport } from '../../../sandbox/sync';
import { untilAborted } from '../../../sandbox/waiting';
import { call, flag, text, texts, variables } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { TerminalSizeSchema } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';
import { refuseSecretsAmong } from '../../contract/secret-request';
import { finish, inputOf, stream } from '../../contract/streams';
import { withProgress, type Task } from '../../contract/task';
import type { ExtraFoldersFeature } from '../extra-folders';
import type { FlushFeature } from '../flush';
import type { HistoryFeature } from '../history';
import type { InspectionFeature } from '../inspection';
import type { NetworkFeature } from '../network';
import type { SyncFeature } from '../sync';
import { Commands, STOPPED_CODES, type CommandIo, type Outcome } from './execute';
import { hintAtLineEndings } from './line-endings';
import { runScript, type ScriptRun } from './script';

/** A timer overflows at 2^31 ms. */
const LONGEST_TIMEOUT_SECONDS = 24 * 24 * 3600;

const ExecRequest = z.object({
  name: text,
  argv: texts,
  cwd: text.optional(),
  env: variables.optional(),
  timeoutSeconds: z.number().positive().max(LONGEST_TIMEOUT_SECONDS).optional(),
  /** Runs it on a PTY, as a task does. */
  terminal: TerminalSizeSchema.optional(),
  /** Syncs before and after even if the sandbox syncs only when asked. */
  sync: flag.optional(),
  /** What it leaves running is ended when it exits, as it is when it is cancelled. */
  endsTree: flag.optional(),
  /** The sandbox will be gone after this command, and the client reports what was replaced. */
  temporary: flag.optional(),
});

export type RunListener = (sandbox: SandboxContext, argv: readonly string[], code: number) => void;

interface Uses {
  sync: Pick<SyncFeature, 'engineOf'>;
  network: Pick<NetworkFeature, 'describeRefusals'>;
  extraFolders: ExtraFoldersFeature;
  flush: FlushFeature;
  inspection: InspectionFeature;
  history: Pick<HistoryFeature, 'deletedSince'>;
}

export function commandsFeature(service: Pick<ServiceContext, 'sandbox' | 'perSandbox'>, uses: Uses) {
  const commands = service.perSandbox((sandbox) => new Commands(sandbox));
  const runListeners: RunListener[] = [];

  async function runWithSync(
    request: z.infer<typeof ExecRequest>,
    io: CommandIo,
    task: Task,
  ): Promise<ExecResult> {
    const sandbox = service.sandbox(request.name);
    checkRequest({ argv: request.argv, env: request.env });
    refuseSecretsAmong(request.env ?? {}, sandbox.record);
    const warnings = new Set<string>();
    const sync = async (when: 'before' | 'after'): Promise<SyncReport | undefined> => {
      const options = sandbox.record.sync;
      if (!options || !(options.watch || request.sync) || sandbox.gone) return undefined;
      try {
        const engine = await uses.sync.engineOf(sandbox);
        // A pass that copies little says nothing, since its line would get in the way of the command's output.
        const describe = () => engine.status.progress && describeSyncing(engine.status);
        return await withProgress(task, describe, engine.settle(when === 'before' ? 'local' : 'sandbox'));
      } catch (error) {
        warnings.add(`Sync failed ${when} the command: ${messageOf(error)}`);
        return undefined;
      }
    };

    const startedAt = Date.now();
    let outcome: Outcome;
    try {
      if (sandbox.firstBoot) await untilAborted(sandbox.firstBoot, task.signal);
      await sandbox.use(task);
      sandbox.touch();
      await untilAborted(sync('before'), task.signal);
      for (const warning of await uses.extraFolders.catchUp(sandbox, task)) warnings.add(warning);
      const argv = uses.inspection.of(sandbox).traced(request.argv);
      outcome = await commands.of(sandbox).execute({ ...request, argv }, io, task, warnings);
      for (const listener of runListeners) listener(sandbox, request.argv, outcome.code);
    } catch (error) {
      if (!task.signal.aborted) throw error;
      return {
        code: STOPPED_CODES.cancelled,
        stopped: 'cancelled',
        warnings: [...warnings],
        needsDecision: false,
      };
    }

    const { session } = sandbox;
    if (outcome.code !== 0 && !outcome.stopped && session?.sandbox.posix) {
      const hinting = hintAtLineEndings(session.files, session.sandbox.root, request);
      const hint = await untilAborted(hinting, task.signal).catch(() => undefined);
      if (hint) warnings.add(hint);
    }

    // An inspection's report names them, without advice to allow what may be a thief's host.
    if (!uses.inspection.of(sandbox).hasBegun) {
      for (const refusal of uses.network.describeRefusals(sandbox, startedAt, request.temporary ?? false))
        warnings.add(refusal);
    }

    const [report] = await Promise.all([sync('after'), uses.flush.afterCommand(sandbox)]);
    for (const { path, reason } of report?.failed ?? []) warnings.add(`${path} was not synced: ${reason}`);
    const deleted = report && !request.temporary && (await uses.history.deletedSince(sandbox, startedAt));
    if (deleted) warnings.add(deleted);
    const decisions = report && describeDecisions(sandbox.name, report);
    if (decisions) warnings.add(decisions);
    return { ...outcome, warnings: [...warnings], needsDecision: decisions !== undefined };
  }

  const feature = {
    calls: {
      /** Cancels a task as Ctrl-C does: if it is a command, its program gets SIGINT, and time to clean up. */
      interrupt: call([text], ([task], client) => client.cancel(task, new Interruption())),
    },
    streams: {
      exec: stream({ request: ExecRequest, task: text }, async ({ request, task: id }, channel, client) => {
        const io: CommandIo = {
          input: inputOf(channel),
          closed: channel.closed,
          output: (kind, data) => channel.send({ kind, data }),
        };
        const result = await client.runTask(id, (task) => runWithSync(request, io, task));
        await finish(channel, { kind: 'result', result });
      }),
    },
  } satisfies Feature;
  return {
    ...feature,
    /** Hears of each command of a client's that has ended. */
    onDidRun: (listener: RunListener) => void runListeners.push(listener),
    /** Runs a script of ours that may take long. Like a command, it can be cancelled and keeps the sandbox awake. */
    runScript: (sandbox: SandboxContext, run: ScriptRun, task: Task) =>
      runScript(commands.of(sandbox), run, task),
  };
}

export type CommandsFeature = ReturnType<typeof commandsFeature>;
