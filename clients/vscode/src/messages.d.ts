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
  capabilities: { experimental: { editd: { maxMessageBytes: number } } };
}

export interface Edit {
  uri: string;
  version: number;
  digest: string;
  deadline: number;
  edits: { range: Range; newText: string }[];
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
}

export interface Warnings {
  uri: string;
  diagnostics: { range: Range; message: string }[];
}

export interface Entry {
  change_id: string;
  time: string;
  by: string;
  method: string;
  undone?: boolean;
  files: { path: string; status: string; diff?: string }[];
}

export interface Hunk {
  id: string;
  line: number;
  added: number;
  removed: number;
  preview: string;
}

export interface Tangle {
  with: string;
  line: number;
}

export interface ReviewedFile {
  uri: string;
  path: string;
  status: "created" | "updated" | "deleted";
  added: number;
  removed: number;
  hunks: Hunk[];
  entangled: Tangle[];
}

export interface Agent {
  name: string;
  label: string | null;
  connected: boolean;
  paused: boolean;
  files: ReviewedFile[];
}

export interface Reviewed {
  agents: Agent[];
  notes: string[];
}

export interface Staged {
  files: { path: string }[];
  skipped: { path: string; reason: string }[];
}
