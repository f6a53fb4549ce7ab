// The people and programs of a random history, and the folders that they work in.
import * as fs from 'node:fs';
import path from 'node:path';
import { isWithin } from '../../extension/sandbox/paths';

/** A synced file that no stand-in has. One that holds all that was agreed would rightly be taken for the folder. */
export const ANCHOR = 'anchor';
/** What the sandbox's links try to reach. Sync holds this name at any depth. */
export const HELD_NAME = '.envrc';

/** Every entry below a folder: a file's text, with `*` if it is executable. */
export function treeOf(root: string, folder = '', tree: Record<string, string> = {}) {
  for (const entry of fs.readdirSync(path.join(root, folder), { withFileTypes: true })) {
    if (entry.name.startsWith('.sandpiper-tmp-')) continue;
    const at = path.posix.join(folder, entry.name);
    const file = path.join(root, at);
    if (entry.isDirectory()) treeOf(root, at, Object.assign(tree, { [at]: '/' }));
    else if (entry.isSymbolicLink()) tree[at] = `-> ${fs.readlinkSync(file)}`;
    else tree[at] = fs.readFileSync(file, 'utf8') + (fs.statSync(file).mode & 0o100 ? '*' : '');
  }
  return tree;
}

export const related = (a: string, b: string) => isWithin(a, b) || isWithin(b, a);
export const textsOf = (tree: object) => Object.values(tree).map((text) => text.replace('*', ''));

/** The two people who edit, and what they know: where they have been, and which versions they still want. */
export function users(roots: Record<string, string>) {
  const touched = { local: new Set<string>(), sandbox: new Set<string>() };
  const wanted = new Set<string>();
  let versions = 0;
  /** The files that a program has open for writing, by where the user last left them. */
  let open: { side: string; at: string; descriptor: number }[] = [];

  function close(isMeant = (_file) => true) {
    for (const { descriptor } of open.filter(isMeant)) fs.closeSync(descriptor);
    open = open.filter((file) => !isMeant(file));
  }

  function clear(side, at) {
    for (const [other, text] of Object.entries(treeOf(roots[side]))) {
      if (isWithin(other, at)) wanted.delete(text.replace('*', ''));
    }
    close((file) => file.side === side && isWithin(file.at, at));
    fs.rmSync(path.join(roots[side], at), { recursive: true, force: true });
    touched[side].add(at);
  }

  function makeFolder(side, at) {
    if (at === '.' || treeOf(roots[side])[at] === '/') return;
    makeFolder(side, path.dirname(at));
    clear(side, at);
    fs.mkdirSync(path.join(roots[side], at));
  }

  function edit({ side, op, at, to, longer }) {
    const file = path.join(roots[side], at);
    const now = treeOf(roots[side])[at];
    const isFile = now?.startsWith('v');
    const text = `v${100 + ++versions}${longer ? '+' : ''}`;
    if (op === 'folder') makeFolder(side, at);
    if (op === 'delete' && now) clear(side, at);
    if (op === 'chmod' && isFile) {
      fs.chmodSync(file, now.endsWith('*') ? 0o644 : 0o755);
      touched[side].add(at);
    }
    if (op === 'rename' && now && !related(at, to)) {
      makeFolder(side, path.dirname(to));
      clear(side, to);
      fs.renameSync(file, path.join(roots[side], to));
      for (const moved of open.filter((one) => one.side === side && isWithin(one.at, at)))
        moved.at = to + moved.at.slice(at.length);
      touched[side].add(at);
    }
    if (op === 'link to a held name' && side === 'sandbox') {
      makeFolder(side, path.dirname(at));
      clear(side, at);
      fs.symlinkSync(path.relative(path.dirname(at), HELD_NAME), file);
    }
    if (op === 'write' || op === 'link') {
      makeFolder(side, path.dirname(at));
      if (op === 'write' && isFile) wanted.delete(now.replace('*', ''));
      else clear(side, at);
      touched[side].add(at);
      const program = open.find((one) => one.side === side && one.at === at);
      if (op === 'link') fs.symlinkSync(text, file);
      else if (program) {
        fs.ftruncateSync(program.descriptor);
        fs.writeSync(program.descriptor, text, 0);
      } else fs.writeFileSync(file, text);
      if (op === 'write') wanted.add(text);
    }
  }

  /** Starts a program on the nth of a side's files. Later writes to that file go through its descriptor. */
  function openFile(side, nth) {
    const files = Object.entries(treeOf(roots[side])).filter(([, text]) => text.startsWith('v'));
    const [at] = files[nth % files.length] ?? [];
    if (at) open.push({ side, at, descriptor: fs.openSync(path.join(roots[side], at), 'r+') });
    return at;
  }

  /** The open files that have lost their name, so that their program writes into nothing. */
  const orphaned = () =>
    open.filter(
      ({ side, at, descriptor }) =>
        !(at in treeOf(roots[side])) ||
        fs.lstatSync(path.join(roots[side], at)).ino !== fs.fstatSync(descriptor).ino,
    );

  const isOpen = (at) => open.some((file) => related(file.at, at));
  const hasTouched = (side, at) => [...touched[side]].some((other) => related(other, at));
  return { edit, openFile, close, orphaned, isOpen, touched, wanted, hasTouched };
}

/** Another folder that takes the root's place for a while. Whatever is written to it meanwhile is gone afterwards. */
export function standIn(root: string, isCopy: boolean) {
  const [other, away] = [`${root}-other`, `${root}-away`];
  if (isCopy) fs.cpSync(root, other, { recursive: true, verbatimSymlinks: true });
  else fs.mkdirSync(other);
  fs.rmSync(path.join(other, ANCHOR), { force: true });
  return {
    begin() {
      fs.renameSync(root, away);
      fs.renameSync(other, root);
    },
    end(hasBegun: boolean) {
      fs.rmSync(hasBegun ? root : other, { recursive: true });
      if (hasBegun) fs.renameSync(away, root);
    },
  };
}
