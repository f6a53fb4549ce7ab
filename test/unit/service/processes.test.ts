import { expect, test } from 'vitest';
import { endJobs } from '../../../extension/service/processes/end-jobs';
import { membersOf, parseProcesses } from '../../../extension/service/processes/process-table';

const stat = (pid, name, state, parent, group, session) =>
  `${pid} (${name}) ${state} ${parent} ${group} ${session} 0 -1 0 0\n`;

/** A sandbox whose table never changes, whatever is signalled. */
function stubbornLink(table: string) {
  const signalled = [];
  const control = async (argv) => {
    if (argv[2].includes('kill')) signalled.push(`${/kill -(\w+)/.exec(argv[2])[1]} ${argv.slice(4)}`);
    return { code: 0, stdout: Buffer.from(`${table}end\n`), stderr: '' };
  };
  return { link: { sandbox: { posix: true }, control }, signalled };
}

test('a name with brackets or a line break is only a name, and a zombie is gone', () => {
  const table =
    stat(5, 'a) b (\n', 'S', 1, 5, 5) + stat(6, 'dead', 'Z', 5, 5, 5) + stat(7, 'sh', 'T', 5, 7, 5);
  expect(parseProcesses(table)).toMatchObject([
    { pid: 5, name: 'a) b (\n', group: 5 },
    { pid: 7, stopped: true, session: 5 },
  ]);
});

test("where ps tells no session, a job is its leader's group and their descendants", () => {
  const table = parseProcesses(
    '   10     1    10    12 Ss   -zsh\n   12    10    12    12 S+   /bin/my tool\n   20     1    20     0 Ss   other\n',
  );
  expect(membersOf(table, { pid: 10 }).map(({ name }) => name)).toEqual(['-zsh', '/bin/my tool']);
});

test('survivors are reported by id, after TERM and then KILL, and groups 0 and 1 are never signalled', async () => {
  const { link, signalled } = stubbornLink(
    stat(5, 'stuck', 'D', 1, 5, 5) + stat(6, 'odd', 'S', 5, 1, 5) + stat(7, 'odd', 'S', 5, 0, 5),
  );
  await expect(endJobs(link, [{ pid: 5 }])).rejects.toThrow('would not end: 5 (stuck).');
  expect([...new Set(signalled)]).toEqual(['TERM 5', 'KILL 5']);
});
