// VS Code's Node debugger turns a script's URL into a path of this computer in many ways. So it gets only URLs that
// can be read in one way, and that lead into the folder or nowhere.
import type { PathMap } from '../path-map';

/** Node's own modules, and names such as `[eval]`. No part is just dots. */
const NOT_A_FILE = /^(node:([\w-]+\/)*)?[\w[<-][\w.[\]<> -]*$/;
/** What a second decoding, or Windows, would read differently. */
const AMBIGUOUS = /[\\%?\p{Cc}]/u;

/** The file that an absolute path or a file URL names in the sandbox. */
export function fileOf(url: string, paths: PathMap): string | undefined {
  if (!url.startsWith('file:///')) return paths.style.isAbsolute(url) ? url : undefined;
  try {
    const file = decodeURIComponent(url.slice('file://'.length).replace(/\?[\w=&.-]*$/, ''));
    return paths.style.sep === '/' ? file : file.slice(1).replaceAll('/', '\\');
  } catch {
    return undefined;
  }
}

export function urlOf(file: string, paths: PathMap): string {
  const names = file.split(paths.style.sep).filter(Boolean);
  return `file:///${names.map((name) => name.replace(/[%?# ]/g, encodeURIComponent)).join('/')}`;
}

/** The URL itself if it is harmless. Otherwise one outside the workspace, whose text then comes from the sandbox. */
export function harmlessUrl(url: string, paths: PathMap): string {
  if (url === '' || NOT_A_FILE.test(url)) return url;
  const file = fileOf(url, paths);
  const isPlain =
    file !== undefined &&
    file === paths.resolve(file) &&
    !file.split(paths.style.sep).some((name) => AMBIGUOUS.test(name));
  if (isPlain && paths.localCopy(file).kind !== 'forbidden') return url;
  const names = url.slice(-500).match(/[\p{L}\p{N}_@-][\p{L}\p{N}_@.-]*/gu) ?? [];
  return `file:///(sandbox)/${names.join('/')}`;
}
