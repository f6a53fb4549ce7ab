import { describe, expect, it } from 'vitest';
import { checkDockerfile } from '../../../../extension/providers/container/dockerfile';
import { isImageName } from '../../../../extension/providers/container/image-names';
import { limitsFor, parseResources, withoutDefaults } from '../../../../extension/providers/container/limits';
import { PullProgress } from '../../../../extension/providers/container/pull';

describe('a Dockerfile', () => {
  const check = (text, args = {}) => checkDockerfile('Dockerfile', text, args);

  it.each([
    'FROM oci:/home/me/image',
    'from dir:etc',
    'FR\\\n# comment\n\nOM \\ \n  "docker-archive:"/a.tar',
    'FROM o\\ci:a',
    'ARG A=oc\nARG B=${A}i\nFROM $B:a',
    'FROM ${MISSING:-oci:a}',
    'FROM ${A#x}',
    'FROM\u00a0oci:a',
    'FROM a\nRUN <<"\\"\n\\\nFROM oci:a',
    'COPY --from=oci:/a / /',
    'COPY --from=$SET_BY_THE_BASE / /',
    'COPY --chown="a b" --from=oci:/a / /',
    'ONBUILD COPY --fr"om"=dir:a / /',
    'RUN --mount=type=bind,from=oci-archive:/a,target=/a true',
    'RUN --mount=type=bind,source=../..,target=/a true',
    'RUN --mount=from=stage,source=/link,target=/a true',
    'RUN --mount=type=bind,target=/a,bind-propagation=rshared true',
    'RUN --mount=type=ca\\\nche,target=/a true',
    'RUN --network=host true',
    'RUN --security=insecure true',
    'RUN --device=gpu true',
    'ADD git@example.invalid:me/private.git /a',
    '# syntax=example.invalid/frontend',
    '# escape=`',
  ])('is refused with %j', (text) => expect(() => check(text)).toThrow(/^Dockerfile is not built. Line \d/));

  it('is refused where an instruction is too long to check whole', () => {
    expect(() => check(`RUN \\${'\n'.repeat(400)}--network=host true`)).toThrow('400 lines or more');
  });

  it('is refused for a base that an argument names, with its line', () => {
    expect(() => check('ARG A=debian\n\nFROM $A', { A: 'oci:/a' })).toThrow('Line 3: "oci:/a"');
  });

  it('has a base replaced, also where it only seems to be a stage', () => {
    const replacements = new Map([['a', 'safe']]);
    const replaced = (text) => check(text).textWith(replacements);
    expect(replaced('FROM a AS a\nFROM a')).toBe('FROM safe AS a\nFROM a');
    expect(replaced('RUN <<E\nFROM b AS a\nE\nFROM a')).toBe('RUN <<E\nFROM b AS a\nE\nFROM safe');
    expect(replaced('RUN \\\nFROM b AS a\nFROM a')).toBe('RUN \\\nFROM b AS a\nFROM safe');
  });

  it('keeps what is ordinary, with plain bases and without shared caches', () => {
    const rest = [
      'COPY --chown="${USER}:${USER}" --from=tools /a /a',
      'COPY --from=docker:cli /b /b',
      'RUN --mount=type=bind,source=package.json,target=package.json --network=none npm ci --from=x',
      'RUN python <<EOF\nfrom . import a\nEOF',
      'ADD https://example.invalid/a.tar.gz /a',
    ];
    const heading = ['# syntax=docker/dockerfile:1', 'ARG VARIANT="3" OS=bookworm'];
    const { textWith, images } = check(
      [
        ...heading,
        'FROM python:${VARIANT}-$OS \\\n  AS tools',
        'RUN --mount=type=cache,target=/home/$USER/.cache pip install a',
        'FROM tools',
        ...rest,
      ].join('\r\n'),
      { VARIANT: '3.12' },
    );
    expect(textWith(new Map())).toBe(
      [...heading, 'FROM python:3.12-bookworm AS tools\n', 'RUN  pip install a', 'FROM tools', ...rest].join(
        '\n',
      ),
    );
    expect(images.map(({ name }) => name)).toEqual(['python:3.12-bookworm', 'docker:cli']);
  });
});

it.each(['dir:etc', 'oci:1/a', 'docker-daemon:a', 'containers-storage:a'])('%s is no image name', (name) =>
  expect(isImageName(name)).toBe(false),
);

describe('limits', () => {
  const limits = (line, asked = {}) => limitsFor(parseResources(line), { memoryMB: 0, cpus: 0, ...asked });
  const machine = `${10_000 * 2 ** 20} 4`;

  it("are most of the engine's machine, and never more than it has", () => {
    expect(limits(`${machine} [cpuset cpu memory pids]`)).toEqual({
      flags: ['--memory=9000m', '--cpus=3.6'],
      summary: 'The container is limited to 9,000 MB of memory and 3.6 processors.',
    });
    expect(limits(`${machine} memory cpu`, { memoryMB: 512, cpus: 8 }).flags).toEqual([
      '--memory=512m',
      '--cpus=4',
    ]);
  });

  it('are left out where the engine lacks the controller, with a warning only if they were asked for', () => {
    const lack = expect.stringContaining("Nothing limits the container's processors");
    expect(limits(`${machine} [memory pids]`)).toEqual({ flags: ['--memory=9000m'], summary: lack });
    expect(limits(`${machine} [memory pids]`, { cpus: 1 }).warning).toEqual(lack);
    expect(limits(machine).flags).toEqual([]);
  });

  it('are only those that were asked for, once the engine has refused the defaults', () => {
    expect(withoutDefaults(parseResources(`${machine} memory cpu`), { memoryMB: 512, cpus: 0 })).toEqual({
      flags: ['--memory=512m'],
      summary: expect.stringMatching(/limited to 512 MB .* processors, because the engine refused/),
    });
  });
});

it("counts the layers and bytes of Docker's pull", () => {
  const progress = new PullProgress();
  const lines = ['22: Pulling from library/node', 'aaaaaaaaaaaa: Pulling fs layer', 'bbbbbbbbbbbb: Waiting'];
  for (const line of [...lines, 'aaaaaaaaaaaa: Pull complete']) progress.read(line);
  expect(progress.text).toBe('1 of 2 layers');
  progress.read('bbbbbbbbbbbb: Downloading [=>     ]  1.5MB/30MB');
  expect(progress.text).toBe('1 of 2 layers, 1.5 MB of 30 MB');
  progress.read('bbbbbbbbbbbb: Extracting [>      ]  512kB/30MB');
  expect(progress.text).toBe('1 of 2 layers, 30 MB of 30 MB');
});
