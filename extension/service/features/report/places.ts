// What a changed file outside the workspace means.
import type { ReportedPlace } from '../../../sandbox/report';
import { DIVERTED_SETTINGS } from '../inspection';

type Kind = ReportedPlace['kind'];

const anyOf = (alternatives: string) => `(?:${alternatives.trim().split(/\s+/).join('|')})`;
/** Matches the whole of a file's path, if it is one of these or lies below one. */
const within = (alternatives: string) => new RegExp(`^${anyOf(alternatives)}(?:/[^]*)?$`);
/** Matches the folder that stands for the file. */
const below = (alternatives: string) => new RegExp(`^${anyOf(alternatives)}(?=/|$)`);

const HOMES = '(?:~|/root|/home/[^/]+)';

/** The first that matches decides. What it matches is the entry's path. */
const RULES: [Kind, RegExp][] = [
  [
    'startup',
    within(String.raw`
      ${HOMES}/\.(?:bashrc|bash_(?:profile|login|logout|aliases)|profile|z(?:shrc|shenv|profile|login|logout)|t?cshrc|kshrc)
      ${HOMES}/\.(?:xinitrc|xprofile|xsession|pam_environment|vimrc|gitconfig|ssh/(?!known_hosts)[^/]+|cargo/config(?:\.toml)?)
      ${HOMES}/\.config/(?:fish|autostart|environment\.d|git|nvim|pip) ~/${DIVERTED_SETTINGS.replace('.', '\\.')}
      /etc/(?:profile(?:\.d)?|bash\.bashrc|bashrc|zsh|environment|rc\.local|init\.d|xdg/autostart|ld\.so\.(?:preload|conf(?:\.d)?))
      /etc/(?:sudoers(?:\.d)?|pam\.d|ssh|gitconfig) .*/(?:site|dist)-packages/(?:site|user)customize\.py`),
  ],
  [
    'scheduled',
    within(String.raw`
      /etc/(?:ana)?cron[^/]* /var/spool/(?:cron|at|anacron) /etc/systemd (?:/usr)?/lib/systemd/(?:system|user)
      ${HOMES}/\.(?:config|local/share)/systemd ~/Library/LaunchAgents`),
  ],
  [
    'cache',
    below(String.raw`
      ~/\.(?:cache|npm|node-gyp|m2|gradle|ccache|nuget|yarn/berry|cargo/(?:registry|git|\.[a-z]+-cache[a-z-]*)|bun/install/cache)
      ~/\.local/share/(?:pnpm/store|virtualenv) ~/\.local/state/pnpm ~/go/pkg ~/Library/Caches ~/\.config/go/telemetry
      /var/(?:cache|log|lib/(?:apt|dpkg)) /tmp/(?:(?:node|v8)-compile-cache[^/]*|hsperfdata_[^/]*|pytest-of-[^/]*)
      /tmp/(?:\.yarn-cache|yarn-)-[^/]* /usr/local/share/\.cache`),
  ],
  ['package', /^.*?\/(?:node_modules\/(?:@[^/]+\/)?|(?:site|dist)-packages\/(?!__pycache__))[^/]+(?=\/)/s],
  ['cache', /^.*\/__pycache__(?=\/)/s],
  ['program', /^(?!\/tmp\/).*\/s?bin\/[^/]+$/s],
  ['other', /^(?:~(?:\/\.(?:config|local\/[^/]+))?|\/(?:usr|var)\/[^/]+|\/[^/]+)?\/[^/]+/],
];

/** Sandpiper's own, which it renews at each connection. */
const OURS =
  /^(?:~\/\.sandpiper-brought|.*\/\.sandpiper-trust\/(?:bundle\.pem|extra\.pem|apt\.conf|java\.jks))$/;

export function classify(file: string): { kind: Kind; group: string } | undefined {
  if (OURS.test(file)) return undefined;
  for (const [kind, pattern] of RULES) {
    const [group] = pattern.exec(file) ?? [];
    if (group) return { kind, group };
  }
  return { kind: 'other', group: file };
}
