import { expect, test } from 'vitest';
import { holding } from '../files-suite/sharing';
import { createRig, type Setup, syncedRig } from './rig';

export function sharingScenarios(setup: Setup) {
  test('a log is not replaced under its writer on either side, and the change follows once that has ended', async () => {
    const rig = await syncedRig(await setup(), { 'here.log': 'old', 'there.log': 'old' });
    const ends = [await holding(rig.atHome, '3>>here.log'), await holding(rig.inSandbox, '3>>there.log')];
    await rig.inSandbox('printf newer > here.log');
    await rig.atHome('printf newer > there.log');
    for (let pass = 0; pass < 2; pass++) {
      expect((await rig.sync.sync()).failed.map(({ path, reason }) => `${path} ${reason}`)).toEqual([
        expect.stringMatching(/^here.log is being written by sleep on this computer/),
        expect.stringMatching(/^there.log is being written by sleep in the sandbox/),
      ]);
    }
    expect(rig.localFiles()['here.log']).toBe('old');
    expect((await rig.sandboxFiles())['there.log']).toBe('old');
    for (const end of ends) await end();
    expect(await rig.sync.sync()).toMatchObject({ toLocal: 1, toSandbox: 1, failed: [] });
  });

  test('what is private stays so in both directions, also when it is made so later', async () => {
    const rig = await createRig(await setup());
    const make = (side) =>
      `umask 022; : > ${side}-later; mkdir ${side}-shut; umask 077; mkdir ${side}; echo x > ${side}/token`;
    const shut = (side) => `chmod 600 ${side}-later; chmod 700 ${side}-shut`;
    const modes = (side) => `echo $(stat -c %a ${side} ${side}/token ${side}-later ${side}-shut)`;
    await Promise.all([rig.atHome(make('home')), rig.inSandbox(make('box'))]);
    await rig.sync.sync();
    await Promise.all([rig.atHome(shut('home')), rig.inSandbox(shut('box'))]);
    await rig.sync.sync();
    expect(await rig.inSandbox(modes('home'))).toBe('700 600 600 700\n');
    expect(await rig.atHome(modes('box'))).toBe('700 600 600 700\n');
  });

  test('a first sync keeps the order of times, and a later save is newer than all of them', async () => {
    const names = ['z', 'sub/y', 'a', 'b', 'future'];
    const rig = await createRig(await setup(), Object.fromEntries(names.map((name) => [name, name])));
    await rig.atHome(`touch -d '2001-01-01' z; touch -d '2020-01-01 0:0:0.1' sub/y; touch -d '2020-01-01 0:0:0.2' a
      touch -d '2099-01-01' future`);
    await rig.sync.sync();
    expect(await rig.inSandbox(`: > built; echo $(ls -tr ${names.join(' ')} built)`)).toBe(
      `${names.join(' ')} built\n`,
    );
    await rig.atHome(`echo edit > z; touch -d '2001-01-02' z`);
    await rig.sync.sync();
    expect(await rig.inSandbox('ls -t z future | head -n 1')).toBe('z\n');
  });
}
