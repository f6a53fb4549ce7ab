// The guest image as one zip file. A .vsix is such a file too, with the image in a folder of it.
import { createHash } from 'node:crypto';
import { createWriteStream, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import yauzl from 'yauzl';
import yazl from 'yazl';
import { renameFolder } from './rename.mjs';

const MANIFEST = 'manifest.json';
const FORMAT = 1;
const ROLES = ['bios', 'kernel', 'initrd', 'root', 'notices'];
const PLACES = ['', 'extension/dist/guest/'];
const MAX_MANIFEST_BYTES = 2 ** 16;

export async function packImage(folder, file) {
  const { files } = JSON.parse(readFileSync(path.join(folder, MANIFEST), 'utf8'));
  const zip = new yazl.ZipFile();
  // The system, which is most of it, is compressed already.
  for (const { name } of [{ name: MANIFEST }, ...Object.values(files)])
    zip.addFile(path.join(folder, name), name, { compress: name !== files.root.name });
  zip.on('error', (error) => zip.outputStream.destroy(error)).end();
  await pipeline(zip.outputStream, createWriteStream(file));
}

/** Replaces `folder` only once every file has matched the manifest. Returns the image's id. */
export async function unpackImage(file, folder) {
  await mkdir(path.dirname(folder), { recursive: true });
  const draft = await mkdtemp(`${folder}.build.`);
  try {
    const id = await unpackVerified(file, path.join(draft, 'image')).catch((cause) => {
      throw new Error(`The guest image was not taken from ${file}: ${cause.message}`, { cause });
    });
    await rm(folder, { recursive: true, force: true });
    await renameFolder(path.join(draft, 'image'), folder);
    return id;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function unpackVerified(file, folder) {
  const zip = await openZip(file);
  try {
    const place = PLACES.find((prefix) => zip.sizeOf(prefix + MANIFEST) <= MAX_MANIFEST_BYTES);
    if (place === undefined)
      throw new Error('it holds none. Give a release\'s .vsix, or what "npm run image -- save" wrote.');
    const text = await buffer(await zip.read(place + MANIFEST));
    const { id, files } = parseManifest(text);
    await mkdir(folder);
    for (const { name, size, sha256 } of Object.values(files)) {
      const damaged = (how, cause) => new Error(`its ${name} ${how}. Fetch the file again.`, { cause });
      if (zip.sizeOf(place + name) === undefined) throw damaged('is missing');
      if (zip.sizeOf(place + name) !== size) throw damaged('has the wrong size');
      const hash = createHash('sha256');
      const content = (await zip.read(place + name)).on('data', (bytes) => hash.update(bytes));
      await pipeline(content, createWriteStream(path.join(folder, name))).catch((error) => {
        throw error.syscall ? error : damaged('cannot be unpacked', error);
      });
      if (hash.digest('hex') !== sha256) throw damaged('does not match its checksum');
    }
    await writeFile(path.join(folder, MANIFEST), text);
    return id;
  } finally {
    zip.close();
  }
}

function parseManifest(text) {
  const damaged = new Error('its manifest is damaged. Fetch the file again.');
  let manifest;
  try {
    manifest = JSON.parse(text);
  } catch {
    throw damaged;
  }
  const { format, id, cmdline, files } = manifest ?? {};
  if (format > FORMAT) throw new Error('it is of a newer Sandpiper. Update this checkout.');
  const digest = createHash('sha256').update(JSON.stringify([cmdline, files]));
  const isWhole =
    format === FORMAT &&
    id === digest.digest('hex').slice(0, 16) &&
    ROLES.every((role) => files?.[role]) &&
    Object.values(files).every((file) => /^\w[\w.-]*$/.test(file?.name ?? ''));
  if (!isWhole) throw damaged;
  return manifest;
}

async function openZip(file) {
  try {
    const zip = await promisify(yauzl.open)(file, { autoClose: false });
    const entries = new Map();
    await new Promise((resolve, reject) =>
      zip
        .on('entry', (entry) => entries.set(entry.fileName, entry))
        .on('end', resolve)
        .on('error', reject),
    );
    return {
      sizeOf: (name) => entries.get(name)?.uncompressedSize,
      read: (name) => promisify(zip.openReadStream).call(zip, entries.get(name)),
      close: () => zip.close(),
    };
  } catch (cause) {
    if (cause.syscall && cause.code !== 'ENOENT') throw cause;
    const reason = cause.syscall
      ? 'there is no such file.'
      : 'it is not a zip file, or its download was cut short.';
    throw new Error(reason, { cause });
  }
}
