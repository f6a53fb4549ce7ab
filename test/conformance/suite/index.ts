// The one suite that every provider passes, through its real adapter. A sandbox needs no more than BusyBox.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createShellFiles } from '../../../extension/files/shell/shell-files';
import { describeFiles, filesBelow } from '../../support/files-suite';
import { sh } from '../../support/processes';
import { describeCommands } from './commands';
import { Fixture, type Subject } from './fixture';
import { describeIsolation } from './isolation';
import { describeDestroying, describeLifecycle } from './lifecycle';
import { describeTerminals } from './terminals';

export type { Subject };

/** The tests share one sandbox. Those of a capability exist only if the subject lists it. */
export function describeConformance(label: string, subject: Subject) {
  describe(label, () => {
    const fixture = new Fixture(subject);
    beforeAll(() => fixture.start());
    afterAll(() => fixture.dispose());

    it('declares the traits that this suite holds it to', async () => {
      const traits = await fixture.provider.traits(fixture.ref.options);
      expect(traits.isolated).toBe(subject.isolated);
      expect(traits.isolation).not.toBe('');
      expect(traits.capabilities.toSorted()).toEqual(subject.capabilities.toSorted());
    });

    describeCommands(fixture);
    describeTerminals(fixture);
    if (subject.isolated && !subject.standIn) describeIsolation(fixture);

    const workspaceOver = (filesOf) => async () => {
      const { sandbox, cwd } = await fixture.workspace();
      return {
        files: filesBelow(await filesOf(sandbox), cwd),
        run: (script) => sh(sandbox, script, { cwd }),
      };
    };
    if (fixture.can('nativeSyncIn') || fixture.can('nativeSyncOut')) {
      describeFiles(
        'native',
        workspaceOver((sandbox) => sandbox.files),
        { watch: fixture.can('watch') },
      );
    }
    describeFiles('base64', workspaceOver(createShellFiles), { watch: false });

    describeLifecycle(fixture);
    describeDestroying(fixture);
  });
}
