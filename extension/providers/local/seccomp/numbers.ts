/** The kernel's AUDIT_ARCH values, in the order of the columns below. */
export const ARCHITECTURES = [0xc000003e, 0x40000003, 0xc00000b7, 0x40000028];

/** Each system call's number on x86-64, i386, arm64 and 32-bit Arm. Null where it does not exist. */
export const NUMBERS = {
  unshare: [272, 310, 97, 337],
  setns: [308, 346, 268, 375],
  mount: [165, 21, 40, 21],
  umount: [null, 22, null, null],
  umount2: [166, 52, 39, 52],
  pivot_root: [155, 217, 41, 218],
  chroot: [161, 61, 51, 61],
  open_tree: [428, 428, 428, 428],
  move_mount: [429, 429, 429, 429],
  fsopen: [430, 430, 430, 430],
  fsconfig: [431, 431, 431, 431],
  fsmount: [432, 432, 432, 432],
  fspick: [433, 433, 433, 433],
  mount_setattr: [442, 442, 442, 442],
  clone: [56, 120, 220, 120],
  clone3: [435, 435, 435, 435],
  io_uring_setup: [425, 425, 425, 425],
  io_uring_enter: [426, 426, 426, 426],
  io_uring_register: [427, 427, 427, 427],
  perf_event_open: [298, 336, 241, 364],
  bpf: [321, 357, 280, 386],
  userfaultfd: [323, 374, 282, 388],
  add_key: [248, 286, 217, 309],
  request_key: [249, 287, 218, 310],
  keyctl: [250, 288, 219, 311],
  mbind: [237, 274, 235, 319],
  get_mempolicy: [239, 275, 236, 320],
  set_mempolicy: [238, 276, 237, 321],
  set_mempolicy_home_node: [450, 450, 450, 450],
  migrate_pages: [256, 294, 238, 400],
  move_pages: [279, 317, 239, 344],
  socket: [41, 359, 198, 281],
  socketpair: [53, 360, 199, 288],
  socketcall: [null, 102, null, null],
  ioctl: [16, 54, 29, 54],
  init_module: [175, 128, 105, 128],
  finit_module: [313, 350, 273, 379],
  delete_module: [176, 129, 106, 129],
  kexec_load: [246, 283, 104, 347],
  kexec_file_load: [320, null, 294, 401],
  reboot: [169, 88, 142, 88],
  swapon: [167, 87, 224, 87],
  swapoff: [168, 115, 225, 115],
  syslog: [103, 103, 116, 103],
  acct: [163, 51, 89, 51],
  quotactl: [179, 131, 60, 131],
  quotactl_fd: [443, 443, 443, 443],
  open_by_handle_at: [304, 342, 265, 371],
  fanotify_init: [300, 338, 262, 367],
  uselib: [134, 86, null, 86],
  iopl: [172, 110, null, null],
  ioperm: [173, 101, null, null],
  vm86: [null, 166, null, null],
  vm86old: [null, 113, null, null],
} as const;

export type SystemCall = keyof typeof NUMBERS;

/** `removexattrat`, of Linux 6.13: the last call that the policy has considered. All four share its number. */
export const LAST_KNOWN = 466;

/** 32-bit Arm has a few calls of its own here, such as `set_tls`. */
export const ARM_PRIVATE = { first: 0xf0001, last: 0xf0006 };
