// What only an inspected sandbox has: decoys, and a tracer that follows its commands.
import { messageOf, SandpiperError } from '../../../sandbox/errors';
import { unseen, type Findings } from '../../../sandbox/report';
import type { ServiceContext } from '../../contract/feature';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import { plantDecoys, type Decoy } from './decoys';
import { TokenScanner } from './token-scanner';
import { Tracer } from './tracer';

export { DIVERTED_SETTINGS } from './decoys';

const HOSTS_PER_DECOY = 10;
/** A process has only one tracer, and the leak check of the sanitizers would fail for want of being it. */
const WHILE_TRACED = { LSAN_OPTIONS: 'detect_leaks=0' };

export function inspectionFeature(service: Pick<ServiceContext, 'perSandbox' | 'installation'>) {
  const inspections = service.perSandbox(() => new Inspection(service.installation));
  return { of: (sandbox: SandboxContext) => inspections.of(sandbox) };
}

export type InspectionFeature = ReturnType<typeof inspectionFeature>;

/** It does nothing until it has begun, and ends with the session that it began in. */
class Inspection implements SandboxPart {
  hasBegun = false;
  variables: Record<string, string> = {};
  private decoys: Decoy[] = [];
  private scanner?: TokenScanner<Decoy>;
  private readonly sentTo = new Map<Decoy, Set<string>>();
  private tracer?: Tracer;
  private readonly failures: { decoys?: string; tracer?: string } = {};

  constructor(private readonly installation: () => string) {}

  get info() {
    return this.hasBegun ? { inspected: true } : {};
  }

  attach(): Disposable {
    return { dispose: () => this.tracer?.dispose() };
  }

  /** What cannot be set up here becomes a gap in the report. */
  async begin({ provider }: SandboxContext, session: SandboxSession): Promise<void> {
    this.hasBegun = true;
    try {
      // They would outlast the sandbox, and the user's own tools would take them for real.
      if (provider.keepsHome) throw new SandpiperError('unsupported', 'The home folder there is your own.');
      ({ decoys: this.decoys, variables: this.variables } = await plantDecoys(session));
      this.scanner = new TokenScanner(this.decoys.map((decoy) => [decoy.token, decoy]));
    } catch (error) {
      this.failures.decoys = messageOf(error);
    }
    try {
      const files = this.decoys.flatMap(({ file, usualReaders }) => (file ? [{ file, usualReaders }] : []));
      this.tracer = await Tracer.start(session, this.installation(), files);
      this.variables = { ...this.variables, ...WHILE_TRACED };
    } catch (error) {
      this.failures.tracer = messageOf(error);
    }
  }

  /** What to run for a command of the user's or the folder's. */
  traced(argv: readonly string[]): readonly string[] {
    return this.tracer?.wrap(argv) ?? argv;
  }

  /** Takes what one connection or request sends to this host. */
  eavesdrop(host: string): ((bytes: Uint8Array) => void) | undefined {
    return this.scanner?.stream((decoy) => {
      const hosts = this.sentTo.get(decoy) ?? new Set();
      if (hosts.size < HOSTS_PER_DECOY) this.sentTo.set(decoy, hosts.add(host));
    });
  }

  async catchUp(): Promise<void> {
    await this.tracer?.catchUp();
  }

  get touchedDecoys(): Findings<'decoys'> {
    const { failures, tracer } = this;
    if (failures.decoys) return unseen(`None could be planted. ${failures.decoys}`);
    const items = this.decoys.flatMap((decoy) => {
      const touch = tracer?.touches.get(decoy.file ?? '');
      const sentTo = [...(this.sentTo.get(decoy) ?? [])];
      if (!touch && sentTo.length === 0) return [];
      const { read = false, changed = false, during } = touch ?? {};
      return [{ path: decoy.path, kind: decoy.kind, read, changed, sentTo, during }];
    });
    const reason = failures.tracer ?? tracer?.blind.decoys;
    return {
      items: items.sort((a, b) => b.sentTo.length - a.sentTo.length),
      source: tracer ? 'inside' : 'outside',
      gap: reason && `Reads may have been missed. ${reason}`,
      omitted: 0,
    };
  }

  /** Without a tracer, only the reason. */
  get programs(): Findings<'programs'> {
    if (!this.tracer) return unseen(this.failures.tracer ?? 'Only an inspection follows what they start.');
    const { programs, running, blind } = this.tracer;
    return {
      items: programs.list(running),
      source: 'inside',
      gap: blind.programs,
      omitted: programs.omitted,
    };
  }
}
