// The address of a git repository, as people paste it.
import { SandpiperError } from '../sandbox/errors';
import { percentDecoded } from '../sandbox/text';

export interface RepositoryUrl {
  /** Over HTTP or HTTPS, and without a login. */
  href: string;
  /** With its port, if it names one. */
  host: string;
  name: string;
  user: string;
  password: string;
}

/** An address for ssh is read as the same one over HTTPS, since a sandbox has none of the user's SSH keys. */
export function parseRepositoryUrl(pasted: string): RepositoryUrl {
  const text = pasted
    .trim()
    .replace(/^git clone\s+/, '')
    .replace(/^(?:ssh|git):\/\/(?:[^@/]*@)?([^:/]+)(?::\d+)?\//i, 'https://$1/')
    .replace(/^[\w.-]+@([\w.-]+):\/?/, 'https://$1/')
    .replace(/^(?=[\w-]+(\.[\w-]+)+(:\d+)?\/)/, 'https://');
  const url = /^https?:\/\/[^\s\\]+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  const name = url?.pathname
    .replace(/\/?(\.git)?\/*$/, '')
    .split('/')
    .at(-1);
  if (!url || !name)
    throw new SandpiperError(
      'usage',
      'Give the URL of a repository, such as https://example.com/team/project.git.',
    );
  const [user, password] = [percentDecoded(url.username), percentDecoded(url.password)];
  return { href: url.origin + url.pathname, host: url.host, name: percentDecoded(name), user, password };
}
