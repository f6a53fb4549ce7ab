// VS Code's snap points XDG_DATA_HOME into its own revision, which snapd copies at each update and deletes with the
// snap. The state belongs in the user's own data folder, where the command line looks. What an earlier version left
// in the snap is moved there.
import * as fs from 'node:fs';
import path from 'node:path';
import { isSameName } from '../sandbox/text';
import { readClaim } from './rendezvous';

const EDITORS = ['code', 'code-insiders', 'codium'];
const STATE = '.local/share/sandpiper';
const SNAP_DATA_HOME = /^(.*\/snap\/[^/]+)\/(?:x?\d+|current)\/\.local\/share\/?$/;

/** Linux's state folder. An editor whose state cannot be moved yet goes on using that. */
export function homeDespiteSnaps(env: NodeJS.ProcessEnv, userHome: string): string {
  const [, dataSnap] = SNAP_DATA_HOME.exec(env.XDG_DATA_HOME ?? '') ?? [];
  const dataHome = dataSnap ? env.XDG_DATA_HOME_VSCODE_SNAP_ORIG : env.XDG_DATA_HOME;
  // A window that was opened from another's terminal has a snap's value as its original.
  const isUsers = dataHome && !SNAP_DATA_HOME.test(dataHome);
  const home = isUsers ? path.join(dataHome, 'sandpiper') : path.join(userHome, STATE);

  // Newer snaps leave the variable alone.
  const ownSnap = dataSnap ?? (env.SNAP_USER_DATA && path.dirname(env.SNAP_USER_DATA));
  const snaps = [...EDITORS.map((name) => path.join(userHome, 'snap', name)), ...(ownSnap ? [ownSnap] : [])];
  const stuck = [...new Set(snaps)].filter((snap) => !moveOut(path.join(snap, 'current', STATE), home));
  return ownSnap && stuck.includes(ownSnap) ? path.join(ownSnap, 'current', STATE) : home;
}

/** True once no state is left in `current`. */
function moveOut(current: string, home: string): boolean {
  try {
    if (!isFolder(current)) return true;
    if (isServed(current) || isServed(home)) return false;
    const source = lastUsedCopy(current);
    if (['sandboxes', 'templates'].some((kind) => shareAName(path.join(source, kind), path.join(home, kind))))
      return false;

    fs.mkdirSync(path.join(home, 'from-snap'), { recursive: true, mode: 0o700 });
    const aside = path.join(home, 'from-snap', `${Date.now()}`);
    // Only one client wins this. The link leads a client that is late, or older, to the same state.
    fs.renameSync(source, aside);
    fs.symlinkSync(home, source);
    if (isFolder(current)) {
      fs.renameSync(current, `${current}-outdated`);
      fs.symlinkSync(home, current);
    }
    for (const name of ['run', 'bundles'])
      fs.rmSync(path.join(aside, name), { recursive: true, force: true });
    moveWhatIsMissing(aside, home);
    removeIfEmpty(path.dirname(aside));
    return true;
  } catch {
    // The two may be on different disks.
    return !isFolder(current);
  }
}

/** A service that outlived an update went on writing to the revision that it started in, where its socket was. */
function lastUsedCopy(current: string): string {
  const original = path.dirname(path.dirname(claimIn(current)?.address ?? ''));
  const isSibling = path.resolve(original, '../../../..') === path.resolve(current, '../../../..');
  return isSibling && isFolder(original) ? original : current;
}

function claimIn(home: string) {
  return isFolder(path.join(home, 'run')) ? readClaim(home) : undefined;
}

function isServed(home: string): boolean {
  const pid = claimIn(home)?.pid;
  const file = `/proc/${pid}/cmdline`;
  return fs.existsSync(file) && fs.readFileSync(file, 'utf8').includes('/main.js\0');
}

/** Their folders are called NAME@IDENTITY, and a service can hold only one of each name. */
function shareAName(...folders: [string, string]): boolean {
  const [ours = [], theirs = []] = folders.map((folder) =>
    (isFolder(folder) ? fs.readdirSync(folder) : []).map((name) => name.replace(/@[^@]*$/, '')),
  );
  return ours.some((name) => theirs.some((other) => isSameName(name, other)));
}

/** Replaces nothing. In the order of their names, so that a sandbox arrives after the image that it needs. */
function moveWhatIsMissing(from: string, to: string): void {
  for (const name of fs.readdirSync(from).sort()) {
    const [source, target] = [path.join(from, name), path.join(to, name)];
    if (!fs.lstatSync(target, { throwIfNoEntry: false })) fs.renameSync(source, target);
    else if (isFolder(source) && isFolder(target)) moveWhatIsMissing(source, target);
  }
  removeIfEmpty(from);
}

function removeIfEmpty(folder: string): void {
  if (fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
}

function isFolder(location: string): boolean {
  try {
    return fs.lstatSync(location).isDirectory();
  } catch {
    return false;
  }
}
