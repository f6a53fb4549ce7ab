import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { LISTINGS, parseListeners } from '../../../extension/service/features/ports/listeners';

async function serve(env) {
  const script =
    "const s = net.createServer().listen(0, '127.0.0.1', () => console.log('%s', s.address().port))";
  const child = spawn(process.execPath, ['-e', script], { env });
  onTestFinished(() => void child.kill());
  return Number(String((await once(child.stdout, 'data'))[0]));
}

test.each(Object.keys(LISTINGS))(
  "with the tools of %s, only the sandbox's own ports are found",
  async (platform) => {
    const tree = randomUUID();
    const [ours] = await Promise.all([serve({ TREE: tree }), serve({ TREE: 'other' })]);
    const output = execFileSync('sh', ['-c', `${LISTINGS[platform]}\ntrue`, 'sh', `TREE=${tree}`, '']);
    const [table, owned] = String(output).split('owned\n');
    expect(parseListeners(table, owned)).toEqual([ours]);
  },
);

test("lsof's addresses are read in each form", () => {
  const table = 'p7\nn*:3000\nn[::1]:3001\nn127.0.0.1:3000\nn*:*\np70\nn*:22\n';
  expect(parseListeners(table, 'p7\n')).toEqual([3000, 3001]);
});
