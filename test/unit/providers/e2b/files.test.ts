import { describe, expect, test } from 'vitest';
import { sandboxForTest } from '../../../support/e2b/fixture';
import { noise, outcomes, texts, write } from '../../../support/files-suite';
import { watching } from '../../../support/files-suite/watching';
import { sh } from '../../../support/processes';

const UPLOADS = 'ls -A ~/.sandpiper-uploads';

describe('native files', () => {
  test('do not remake a missing root by writing into it', async () => {
    const { sandbox, machine } = await sandboxForTest();
    await machine.namespace.shell('rmdir workspace');
    expect(await outcomes(sandbox.files, write('file', 'text'))).toEqual(['absent']);
    expect(await machine.namespace.shell(`ls; ${UPLOADS}`)).toBe('');
  });

  test('say that the disk is full, keep the old content and free the space again', async () => {
    const { sandbox } = await sandboxForTest({ diskBytes: 2 ** 20 });
    await outcomes(sandbox.files, write('file', 'old'));
    // envd answers the first, and hangs up on the second.
    for (const size of [2 ** 20 + 1, 2 ** 23])
      expect(await outcomes(sandbox.files, write('file', noise(size)))).toEqual(['full']);
    expect(await texts(sandbox.files, ['file'])).toEqual(['old']);
    expect(await sh(sandbox, `ls -A; ${UPLOADS}`)).toBe('file\n');
  });

  test.each([429, 502] as const)('upload again after a %i', async (status) => {
    const { sandbox, server } = await sandboxForTest();
    server.fail({ route: /POST \/files/, status, times: 2 });
    expect(await outcomes(sandbox.files, write('file', 'text'))).toEqual(['ok']);
    expect(await sh(sandbox, 'cat file')).toBe('text');
  });

  test('work with an envd that takes only multipart uploads', async () => {
    const { sandbox } = await sandboxForTest({ envdVersion: '0.5.2' });
    expect(await outcomes(sandbox.files, write('a "b"\n', 'text'))).toEqual(['ok']);
    expect(await texts(sandbox.files, ['a "b"\n'])).toEqual(['text']);
  });

  test('sweep the uploads that a lost link left long ago', async () => {
    const { sandbox } = await sandboxForTest();
    await sh(
      sandbox,
      'mkdir ~/.sandpiper-uploads; cd ~/.sandpiper-uploads; touch new; touch -d 2020-01-01 old',
    );
    await sandbox.files.stat(['file']);
    expect(await sh(sandbox, UPLOADS)).toBe('new\n');
  });
});

describe('the watch', () => {
  test('goes on after envd has ended it, and reports the gap', async () => {
    const { sandbox, machine } = await sandboxForTest();
    const { expectSeen } = await watching(sandbox.files, ['']);
    machine.failWatches();
    await expectSeen('<overflow>');
    await sh(sandbox, 'touch later');
    await expectSeen('later');
  });

  test('is not misled by the rename of a folder whose name begins another', async () => {
    const { sandbox } = await sandboxForTest();
    await sh(sandbox, 'mkdir src src2');
    const { expectSeen } = await watching(sandbox.files, ['', 'src', 'src2']);
    await sh(sandbox, 'mv src lib');
    await expectSeen('<overflow>');
    await sh(sandbox, 'touch src2/file');
    await expectSeen('src2/file');
  });

  test("outlives the server's default time-out", async () => {
    const { sandbox, server } = await sandboxForTest({ timeScale: 0.005 });
    const { seen, expectSeen } = await watching(sandbox.files, ['']);
    const witness = await server.createForeign({ timeout: undefined });
    await expect.poll(() => witness.state).toBe('gone');
    await sh(sandbox, 'touch late');
    await expectSeen('late');
    expect([...seen]).toEqual(['late']);
  });

  test.each([
    ['its root', ({ machine }) => machine.namespace.shell('rmdir workspace')],
    ['the link', ({ machine }) => machine.dropStreams()],
  ])('is lost with %s', async (_name, lose) => {
    const setup = await sandboxForTest();
    const { expectSeen } = await watching(setup.sandbox.files, ['']);
    await lose(setup);
    await expectSeen('<lost>');
  });
});
