// The one suite that every provider passes, through its real adapter. A sandbox needs no more than BusyBox.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { describeFiles, filesBelow } from '../../support/files-suite';
import { describeWatched } from '../../support/files-suite/watched';
import { sh } from '../../support/processes';
import { describeSyncScenarios } from '../../support/sync-scenarios';
import { THOROUGH } from '../../support/thorough';
import { describeCommands } from './commands';
import { Fixture, type Subject } from './fixture';
import { describeIsolation } from './isolation';
import { describeDestroying, describeLifecycle } from './lifecycle';
import { describeScreen } from './screen';
import { describeSockets } from './sockets';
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

    describeCommands(fixture.relayed);
    describeTerminals(fixture);
    if (subject.isolated && !subject.standIn) describeIsolation(fixture);
    if (subject.sharesLoopback) describeSockets(fixture, false);
    else if (fixture.can('ports') && !subject.standIn) describeSockets(fixture, subject.isolated);
    if (!subject.sameFiles) describeTransports(fixture);
    if (subject.screen) describeScreen(fixture);
    describeLifecycle(fixture);
    describeDestroying(fixture);
  });
}

function describeTransports(fixture: Fixture) {
  const workspaceOver = (filesOf) => async () => {
    const { sandbox, cwd } = await fixture.workspace();
    return {
      files: filesBelow(await filesOf(sandbox), cwd),
      run: (script) => sh(sandbox, script, { cwd }),
    };
  };
  const describeTransport = (name, filesOf, watch) => {
    describeFiles(name, workspaceOver(filesOf), { watch });
    describeSyncScenarios(name, workspaceOver(filesOf));
  };
  const native = fixture.can('nativeSyncIn') || fixture.can('nativeSyncOut');
  if (native) describeTransport('native', (sandbox) => sandbox.files, fixture.can('watch'));
  if (fixture.subject.watched) describeWatched(workspaceOver((sandbox) => sandbox.files));
  if (fixture.subject.nativeOnly) return;
  if (native && !THOROUGH && !fixture.subject.bothTransports) return;
  const oneShotFiles = async () => (await fixture.negotiated('base64')).files;
  describeTransport('base64', fixture.needsRelay ? oneShotFiles : () => fixture.shellFiles(), false);
}
