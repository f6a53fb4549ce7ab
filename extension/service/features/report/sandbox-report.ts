import pLimit from 'p-limit';
import { messageOf } from '../../../sandbox/errors';
import { unseen, type Findings, type Report, type ReportPart } from '../../../sandbox/report';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import { listPrograms } from '../../processes/list-programs';
import type { CommandsFeature } from '../commands';
import type { HistoryFeature } from '../history';
import type { InspectionFeature } from '../inspection';
import type { NetworkFeature } from '../network';
import type { SyncFeature } from '../sync';
import type { TerminalsFeature } from '../terminals';
import { CommandLog } from './commands';
import { ChangedFiles } from './files';
import { addHosts } from './hosts';
import { findOutside, markStart, whyUnseen } from './outside';
import type { ReportStore } from './store';

export interface ReportUses {
  sync: Pick<SyncFeature, 'engineOf'>;
  network: Pick<NetworkFeature, 'trafficOf'>;
  history: Pick<HistoryFeature, 'usersVersions'>;
  commands: Pick<CommandsFeature, 'runScript' | 'onDidRun'>;
  terminals: Pick<TerminalsFeature, 'onDidRun'>;
  inspection: InspectionFeature;
}

const STALE = 'What changed after it was last asked for its report is missing.';

/** Gathers one sandbox's report, and stores it at the end of each session. */
export class SandboxReport implements SandboxPart {
  private readonly inTurn = pLimit(1);
  private loading?: Promise<unknown>;
  /** What an earlier service stored. */
  private earlier?: Report;
  private files = new ChangedFiles();
  commands = new CommandLog();
  /** These two are found only by asking the sandbox. */
  private outside: Findings<'outside'> = unseen(
    'It is looked at only when a running sandbox is asked for its report.',
  );
  private running: string[] = [];
  private marking?: Promise<unknown>;

  constructor(
    private readonly sandbox: SandboxContext,
    private readonly uses: ReportUses,
    private readonly store: ReportStore,
  ) {}

  async attach(session: SandboxSession): Promise<Disposable> {
    const { sandbox } = this;
    // A boot does not wait for this.
    if (sandbox.firstBoot && !sandbox.record.adopted && !whyUnseen(sandbox, session))
      this.marking ??= sandbox.attempt('mark its start', () => markStart(session));
    await this.load();
    const engine = sandbox.record.sync && (await this.uses.sync.engineOf(sandbox).catch(() => undefined));
    const unsubscribe = engine?.onDidChangeLocal((path, effect) => this.files.noteSynced(path, effect));
    return {
      dispose: async () => {
        unsubscribe?.();
        this.running = [];
        if (!sandbox.firstBoot) await this.inTurn(async () => this.keep(await this.compose(false)));
      },
    };
  }

  /** The decoys are planted first, so that they do not count as changes. */
  async beginInspection(session: SandboxSession): Promise<void> {
    await this.marking;
    const { sandbox } = this;
    await this.uses.inspection.of(sandbox).begin(sandbox, session);
    if (!whyUnseen(sandbox, session)) await markStart(session, { exactly: true });
  }

  /** Never wakes. A sandbox that runs is looked at anew, unless `asKnown` is set. */
  async gather(task: Task, asKnown: boolean): Promise<Report> {
    await this.load();
    const session = asKnown ? undefined : this.sandbox.readySession;
    if (session) await this.look(session, task);
    return this.inTurn(async () => {
      const report = await this.compose(session !== undefined);
      if (session) await this.keep(report);
      return report;
    });
  }

  private load(): Promise<unknown> {
    return (this.loading ??= (async () => {
      const { sandbox } = this;
      await sandbox.attempt(
        'read its report',
        async () => (this.earlier = await this.store.read(sandbox.record)),
      );
      const { earlier } = this;
      if (!earlier) return;
      this.files = new ChangedFiles(earlier.files);
      this.commands = new CommandLog(earlier);
      this.outside = { items: earlier.outside, ...earlier.coverage.outside };
    })());
  }

  private async look(session: SandboxSession, task: Task): Promise<void> {
    const { sandbox, uses } = this;
    const inspection = uses.inspection.of(sandbox);
    await inspection.catchUp();
    // Before our own search would be among them.
    this.running = (await listPrograms(sandbox, session).catch(() => [])).map(({ name }) => name);
    [this.outside] = await Promise.all([
      findOutside(uses.commands.runScript, sandbox, session, task).catch((error) => unseen(messageOf(error))),
      this.maySync && sandbox.attempt('sync', async () => (await uses.sync.engineOf(sandbox)).settle()),
    ]);
    task.signal.throwIfAborted();
  }

  /** A sandbox that syncs only when asked would otherwise change the folder by being looked at. */
  private get maySync(): boolean {
    const { sync } = this.sandbox.record;
    return sync !== undefined && (sync.watch || sync.mode === 'review');
  }

  private async compose(isConnected: boolean): Promise<Report> {
    const { name, identity, provider } = this.sandbox.record;
    const inspection = this.uses.inspection.of(this.sandbox);
    const inspected = inspection.hasBegun;
    // Nothing is added to an inspection once its service has ended.
    if (this.earlier?.inspected && !inspected) return this.earlier;
    const parts = {
      decoys: inspected ? inspection.touchedDecoys : unseen('Only an inspection plants them.'),
      network: this.findHosts(),
      files: await this.findFiles(isConnected, inspected).catch((error) => unseen(messageOf(error))),
      outside: isConnected || inspected ? this.outside : { ...this.outside, gap: this.outside.gap ?? STALE },
      programs: this.findPrograms(inspection.programs),
    };
    const coverageOf = (part: ReportPart) => {
      const { source, gap, omitted } = parts[part];
      return { source, gap, omitted };
    };
    return {
      ...{ name, identity, provider, inspected, time: Date.now(), command: this.commands.last },
      decoys: parts.decoys.items,
      network: parts.network.items,
      files: parts.files.items,
      outside: parts.outside.items,
      programs: parts.programs.items,
      coverage: {
        decoys: coverageOf('decoys'),
        network: coverageOf('network'),
        files: coverageOf('files'),
        outside: coverageOf('outside'),
        programs: coverageOf('programs'),
      },
    };
  }

  private findHosts(): Findings<'network'> {
    const { earlier } = this;
    const traffic = this.uses.network.trafficOf(this.sandbox);
    if (!traffic) {
      return earlier
        ? { items: earlier.network, ...earlier.coverage.network }
        : unseen('Its connections do not pass through Sandpiper.');
    }
    const { items, omitted } = addHosts(earlier?.network ?? [], traffic.totals);
    return { items, source: 'outside', gap: traffic.gap, omitted: omitted + traffic.forgotten };
  }

  private async findFiles(isConnected: boolean, inspected: boolean): Promise<Findings<'files'>> {
    const { sandbox, uses } = this;
    if (!sandbox.record.sync) return unseen('It has no synced folder to compare with.');
    const engine = await uses.sync.engineOf(sandbox);
    const usersVersion = uses.history.usersVersions(sandbox);
    const found = await this.files.find({ engine, usersVersion, isConnected, startedWithoutGit: inspected });
    if (!isConnected || this.maySync) return found;
    return { ...found, gap: found.gap ?? 'What has changed since its last sync is missing.' };
  }

  private findPrograms(traced: Findings<'programs'>): Findings<'programs'> {
    if (traced.source !== 'unseen') return traced;
    const gap = `Only the commands that Sandpiper started, and what still runs. ${traced.gap}`;
    return { items: this.commands.list(this.running), source: 'inside', gap, omitted: this.commands.omitted };
  }

  private keep(report: Report): Promise<unknown> {
    return this.sandbox.attempt('store its report', () => this.store.write(report));
  }
}
