// The messages that the extension and the daemon exchange. docs/reference/plugin-protocol.md describes them.
export interface Position {
  line: number;
  character: number;
}

export interface Range {
  start: Position;
  end: Position;
}

export interface Initialized {
  serverInfo: { version: string };
  capabilities: { experimental: { editd: { maxMessageBytes: number; name: string } } };
}

export interface Edit {
  uri: string;
  version: number;
  digest: string;
  deadline: number;
  edits: { range: Range; newText: string }[];
  footing?: { breaks: number; lines: { line: number; text: string }[] };
}

export interface Mark {
  firstLine: number;
  lastLine: number;
  by: string;
  changeId?: string;
}

export interface Marks {
  uri: string;
  version: number;
  marks: Mark[];
  waiting?: string[];
  behind?: boolean;
}

export interface Warnings {
  uri: string;
  diagnostics: { range: Range; message: string }[];
}

export interface Entry {
  point: string;
  changeId?: string;
  time: string;
  title: string;
  summary: string;
  by?: string;
  undone?: boolean;
}

export interface Timeline {
  entries: Entry[];
  hasMore: boolean;
  notes: string[];
}

export interface Removal {
  changeId: string;
  message: string;
}

export interface Hunk {
  id: string;
  line: number;
  added: number;
  removed: number;
  preview: string;
  whole: boolean;
}

export interface Tangle {
  with: string;
  line: number;
}

export interface ReviewedFile {
  uri: string;
  path: string;
  status: "created" | "updated" | "deleted" | "moved";
  summary: string;
  staged?: "all" | "part";
  overlaps?: string[];
  changeIds?: string[];
  hunks: Hunk[];
  entangled: Tangle[];
}

export interface Agent {
  name: string;
  label: string | null;
  connected: boolean;
  title: string;
  summary: string;
  root: string;
  inGit: boolean;
  staged?: "all" | "part";
  maybe?: string[];
  files: ReviewedFile[];
}

export interface Reviewed {
  agents: Agent[];
  unowned: Agent[];
  notes: string[];
}
