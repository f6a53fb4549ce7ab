import type { Parts } from '../contract/feature';
import type { SandboxPart } from '../contract/part';
import type { SandboxContext } from '../contract/sandbox-context';
import { ControllerContext } from './context';
import type { SandboxController } from './controller';

type Create<Part> = (sandbox: SandboxContext) => Part;

/** Gives each new sandbox its context, and the parts that features have asked for. */
export class PartFactory {
  private readonly creators: Create<SandboxPart | undefined>[] = [];
  private readonly contexts = new WeakMap<SandboxController, SandboxContext>();

  readonly contextOf = (sandbox: SandboxController): SandboxContext => {
    const context = this.contexts.get(sandbox) ?? new ControllerContext(sandbox);
    this.contexts.set(sandbox, context);
    return context;
  };

  readonly createParts = (sandbox: SandboxController): SandboxPart[] =>
    this.creators.flatMap((create) => create(this.contextOf(sandbox)) ?? []);

  /** Must be called before the first sandbox is made. */
  register<Part extends SandboxPart | undefined>(create: Create<Part>): Parts<Part>['of'] {
    const parts = new WeakMap<SandboxContext, Part>();
    this.creators.push((sandbox) => parts.set(sandbox, create(sandbox)).get(sandbox));
    return (sandbox) => parts.get(sandbox) as Part;
  }
}
