import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { findDescriptions } from '../../../extension/client/dev-container/find';
import { readDevContainer } from '../../../extension/client/dev-container/read';
import { temporaryFolder } from '../../support/folders';

const FILE = '.devcontainer/devcontainer.json';
const DOCKERFILES = { Dockerfile: '', '.devcontainer/Dockerfile': '' };
const read = (json, image = undefined) =>
  readDevContainer(temporaryFolder({ [FILE]: JSON.stringify(json), ...DOCKERFILES }), FILE, image);

test("files are found in the specification's order, and a Dockerfile only without them", () => {
  const files = [FILE, '.devcontainer.json', '.devcontainer/a/devcontainer.json'];
  const all = [...files, '.devcontainer/b/c/devcontainer.json', 'Dockerfile'];
  expect(findDescriptions(temporaryFolder(Object.fromEntries(all.map((file) => [file, '']))))).toEqual(files);
  expect(findDescriptions(temporaryFolder(DOCKERFILES))).toEqual(['Dockerfile']);
});

test('comments, trailing commas, CRLF and a byte order mark are read', () => {
  const folder = temporaryFolder({ [FILE]: '\ufeff// mine\r\n{"image": "debian:12", /* x */}\r\n' });
  expect(readDevContainer(folder, FILE)).toMatchObject({
    devContainer: { source: { image: 'debian:12' } },
    notes: [],
  });
});

test.each([
  [{ build: { dockerfile: 'Dockerfile' } }, '.devcontainer/Dockerfile', '.devcontainer'],
  [{ build: { dockerfile: '../Dockerfile' } }, 'Dockerfile', ''],
  [{ build: { dockerfile: 'Dockerfile', context: '..' } }, '.devcontainer/Dockerfile', ''],
  [{ dockerFile: 'Dockerfile', context: '..' }, '.devcontainer/Dockerfile', ''],
])('the build of %j', (json, dockerfile, context) => {
  expect(read(json).devContainer.source).toEqual({ dockerfile, context, args: {} });
});

test.each([
  [{ build: { dockerfile: '../../Dockerfile' } }, 'is outside the folder'],
  [{ build: { dockerfile: 'Dockerfile', context: '../..' } }, 'is outside the folder'],
  [{ dockerFile: 'Dockerfile', context: '/' }, 'is outside the folder'],
  [{ build: { dockerfile: 'Missing' } }, 'does not exist'],
  [{ build: { dockerfile: 'Dockerfile', target: '--network=host' } }, 'build.target'],
  [{ build: { dockerfile: 'Dockerfile', args: { '--ssh': 'default' } } }, 'build.args'],
  [{ image: 'a', remoteUser: '--privileged' }, 'remoteUser'],
  [{ image: 'a', containerEnv: { '*': '' } }, 'containerEnv'],
  [{ image: 'a', postCreateCommand: 1 }, 'postCreateCommand: it must be a string'],
  [{ dockerComposeFile: 'compose.yml', service: 'app' }, 'uses Docker Compose'],
  [{}, 'neither an image nor a Dockerfile'],
])('%j is refused', (json, reason) => expect(() => read(json)).toThrow(reason));

test.each([FILE, '.devcontainer/Dockerfile', '.devcontainer/context'])(
  'a link out at %s is refused',
  (link) => {
    const files = {
      [FILE]: '{"build": {"dockerfile": "Dockerfile", "context": "context"}}',
      '.devcontainer/Dockerfile': '',
      '.devcontainer/context/file': '',
    };
    const others = Object.entries(files).filter(([name]) => !name.startsWith(link));
    const folder = temporaryFolder(Object.fromEntries(others));
    symlinkSync(path.join(temporaryFolder(files), link), path.join(folder, link));
    expect(() => readDevContainer(folder, FILE)).toThrow('is outside the folder');
  },
);

test("the user's own image stands in for Compose, and the rest applies", () => {
  const { devContainer, notes } = read(
    {
      dockerComposeFile: 'compose.yml',
      forwardPorts: [3000, 'localhost:3000', '4000', 'db:5432', 0],
      containerEnv: { http_proxy: '${localEnv:http_proxy}', EMPTY: '', PORT: 80, SHELLS: '${HOME}' },
      postCreateCommand: '',
      privileged: false,
      features: {},
    },
    'mine',
  );
  expect(devContainer.source).toEqual({ image: 'mine' });
  expect(devContainer.settings).toEqual({
    ports: [3000, 4000],
    containerEnv: { EMPTY: '', PORT: '80', SHELLS: '${HOME}' },
    remoteEnv: {},
    steps: [],
  });
  expect(notes).toEqual([
    `Passed over in ${FILE}, to protect this computer: \${localEnv:http_proxy}.`,
    `Not supported in ${FILE}: dockerComposeFile, the port db:5432 and the port 0.`,
  ]);
});
