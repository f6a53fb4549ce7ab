// A disk that users have stored must open in every later version. Add samples; never edit one.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sh, V86Bench } from '../support/v86';

const SAMPLE = path.join(import.meta.dirname, '../fixtures/stored/v86-disk-1.tar.gz');

test('a disk of format 1 keeps its workspace, its home folder and its changes to the system', async () => {
  const bench = new V86Bench().warmed();
  onTestFinished(() => bench.dispose());
  const { ref } = await bench.boot({ diskGB: 1 });
  await bench.provider.stop(ref);
  execFileSync('tar', ['-xzf', SAMPLE, '-C', ref.folder]);

  const sandbox = await bench.start(ref);
  expect(await sh(sandbox, 'cat link ~/note; tool; type nano || echo removed')).toBe(
    'work\nkept\ninstalled\nremoved\n',
  );
});
