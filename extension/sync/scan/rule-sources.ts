// All that the ignore rules and the holds are learned from, while the two sides are scanned.
import type { Files } from '../../sandbox/files';
import type { FolderContext } from '../../sandbox/folder-context';
import type { Side } from '../../sandbox/sync';
import { HeldTargets, type SideView } from '../policy/held-targets';
import type { IgnoreRules } from '../policy/ignore-rules';
import type { SyncTiming } from '../policy/limits';
import { Protection } from '../policy/protection';
import type { AgreedState } from '../state/agreed-state';
import { IgnoreFiles } from './ignore-files';
import { MarkedFolders } from './marked-folders';
import { Repositories } from './repositories';
import type { ScanSnapshot } from './snapshot';

export class RuleSources {
  readonly ignoreFiles: IgnoreFiles;
  readonly repositories: Repositories;
  readonly markedFolders: MarkedFolders;
  private readonly context: FolderContext;

  constructor(
    { local, context, timing }: { local: Files; context: FolderContext; timing: SyncTiming },
    rules: IgnoreRules,
    private readonly snapshots: Record<Side, ScanSnapshot>,
    state: AgreedState,
  ) {
    this.context = context;
    this.ignoreFiles = new IgnoreFiles(local, rules, timing.settleMs);
    this.repositories = new Repositories(context, rules, snapshots, timing.settleMs);
    this.markedFolders = new MarkedFolders(rules, snapshots, state, timing.quietMs);
  }

  /** The folders to look at again, and when. */
  unsettled(): [folder: string, at: number][] {
    return [this.ignoreFiles, this.repositories, this.markedFolders].flatMap((source) => source.unsettled());
  }

  /** Good for one plan. */
  protection(sandbox: SideView = this.snapshots.sandbox): Protection {
    const { local } = this.snapshots;
    const targets = new HeldTargets(this.context, { local, sandbox }, () => this.repositories.origins());
    return new Protection(
      { local: local.entries, sandbox: sandbox.entries },
      { targets, markers: this.markedFolders },
    );
  }
}
