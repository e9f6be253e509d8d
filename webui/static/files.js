// Uploads into the folder that is shown.
import { refresh } from "./live.js";
import { acceptFiles } from "./uploads.js";

acceptFiles(() => document.getElementById("picker").dataset.address, refresh);
