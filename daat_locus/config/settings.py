"""The one settings model. The reference page and the JSON Schema are generated from it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, IPvAnyNetwork, model_validator

from daat_locus.core.zones import is_zone

ThinkingBudget = Literal["none", "minimal", "low", "medium", "high", "max"]
AUTOMATIC = "auto"
NO_BOT_TOKEN = "your-telegram-bot-token"


def setting(default: Any, description: str, env: str | None = None, secret: bool = False, **bounds: Any) -> Any:
    extra: dict[str, Any] = {**({"env": env} if env else {}), **({"secret": True} if secret else {})}
    return Field(default, description=description, json_schema_extra=extra, **bounds)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", protected_namespaces=(), hide_input_in_errors=True)


class LlamaProvider(Table):
    type: Literal["llama-cpp"] = "llama-cpp"


class OpenAIProvider(Table):
    type: Literal["openai"] = "openai"
    api_key: str = setting(..., "The API key.", secret=True)
    base_url: str = setting("https://api.openai.com/v1", "The API's address.")
    api_style: Literal["chat", "responses"] = setting("chat", "Chat Completions or Responses.")


class CompatibleProvider(Table):
    type: Literal["openai-compatible"] = "openai-compatible"
    base_url: str = setting(..., "The server's address, usually ending in /v1.")
    api_key: str = setting("", "The API key, if the server wants one.", secret=True)
    api_style: Literal["chat", "responses"] = setting("chat", "Chat Completions or Responses.")


class CopilotProvider(Table):
    type: Literal["github-copilot"] = "github-copilot"
    github_token: str = setting(..., "The GitHub token that the device login gave.", secret=True)
    api_url: str = setting("https://api.github.com", "GitHub's API, where the token is exchanged.")


class CodexProvider(Table):
    type: Literal["openai-codex-oauth"] = "openai-codex-oauth"
    auth_file: Path = setting(..., "The private JSON file that holds the rotating credentials.")
    base_url: str = setting("https://chatgpt.com/backend-api/codex", "The Codex backend.")
    client_version: str = setting("0.156.0", "The Codex release to ask as. A new model may need a later one.")
    issuer: str = setting("https://auth.openai.com", "The OAuth server.")


RemoteProvider = OpenAIProvider | CompatibleProvider | CopilotProvider | CodexProvider
Provider = Annotated[LlamaProvider | RemoteProvider, Field(discriminator="type")]


class ModelSettings(Table):
    provider: str = setting("local", "A key of `[providers]`.")
    model_id: str = setting(..., "The provider's model name. For llama-cpp: `repo[:file]`, a .gguf path, or `auto`.")
    revision: str = setting("main", "The hub branch, tag or commit of a llama-cpp model.")
    temperature: float | None = setting(None, "The temperature of answers. Unset: 0 if local.", ge=0, le=2)
    thinking_budget: ThinkingBudget | None = setting(None, "How long a thinking model may reason.")
    request_timeout_secs: float = setting(300, "The longest that one remote call may take.", gt=0)
    stream_idle_timeout_secs: float = setting(900, "The longest silence in a remote stream.", gt=0)
    context_window_tokens: int | None = setting(None, "Unset: 128,000 if remote, else `engine.context_cap`.", ge=512)
    effective_context_window_percent: int = setting(95, "The share of the window that is used.", ge=1, le=100)
    auto_compact_token_limit: int | None = setting(
        None, "Compact at this prompt size; at most 90% of the window.", ge=1
    )
    max_completion_tokens: int = setting(4000, "The longest output of one call.", ge=1)
    tool_output_max_tokens: int = setting(2000, "Tool output is cut to this, or to a quarter of the window.", ge=16)
    rpm: int = setting(0, "Remote requests per minute; 0 is unlimited.", ge=0)
    small: bool | None = setting(None, "Show examples and short results. Unset: on if local and under 10B parameters.")


class RoleSettings(Table):
    model: str | None = None
    model_spec: str | None = None
    model_branch: str = "main"


SPEC = "A local model for this role, as `repo[:file]`. It beats `model`."
BRANCH = "The hub revision of `model_spec`."


class IntentSettings(Table):
    model: str | None = setting(None, "A key of `[models]`. Unset: the planner's model.")
    model_repo: str | None = setting(None, "The hub repo of a local intent model.", "INTENT_MODEL_REPO")
    model_file: str | None = setting(None, "Its GGUF file; required with `model_repo`.", "INTENT_MODEL_FILE")
    max_output_tokens: int = setting(256, "The longest intent output.", "INTENT_MAX_OUTPUT_TOKENS", ge=8)
    disable_search: bool = setting(False, "Skip the search before planning.", "INTENT_DISABLE_SEARCH")


class PlannerSettings(RoleSettings):
    model: str | None = setting(None, "A key of `[models]`. Unset: `main_model`.")
    model_spec: str | None = setting(None, SPEC, "PLANNER_MODEL_SPEC")
    model_branch: str = setting("main", BRANCH, "PLANNER_MODEL_BRANCH")
    sample_count: int = setting(3, "Candidates, when the first looks doubtful.", "PLANNER_SAMPLE_COUNT", ge=1, le=64)
    temperature: float = setting(0.7, "For each candidate after the first.", "PLANNER_TEMPERATURE", ge=0, le=2)
    max_output_tokens: int = setting(1024, "The planner's longest move.", "PLANNER_MAX_OUTPUT_TOKENS", ge=16)
    max_plan_steps: int = setting(
        6, "Calls in one move, with its ending, before a penalty.", "PLANNER_MAX_PLAN_STEPS", ge=2
    )
    max_attempts: int = setting(3, "Failed moves in a row, or rejections, before a turn gives up.", ge=1)
    max_plans: int = setting(60, "All moves of one turn. A small model gets 12 at most.", ge=1)
    debug_log: Path | None = setting(None, "The candidate log. Unset: in the home folder.", "PLANNER_DEBUG_LOG")


class ExecutorSettings(RoleSettings):
    model: str | None = setting(None, "A key of `[models]`. Unset: `main_model`.")
    model_spec: str | None = setting(None, SPEC, "EXECUTOR_MODEL_SPEC")
    model_branch: str = setting("main", BRANCH, "EXECUTOR_MODEL_BRANCH")
    command_timeout_secs: float = setting(120, "The time limit of a child process.", gt=0)


class JudgeSettings(RoleSettings):
    enabled: bool = setting(True, "Check each result before replying.", "ENABLE_ANSWER_VALIDATION")
    model: str | None = setting(None, "A key of `[models]`. Unset: `efficient_model`.")
    model_spec: str | None = setting(None, SPEC, "VALIDATOR_MODEL_SPEC")
    model_branch: str = setting("main", BRANCH, "VALIDATOR_MODEL_BRANCH")
    max_tokens: int = setting(2048, "The longest judge output.", "VALIDATION_MAX_TOKENS", ge=8)
    max_pairwise_candidates: int = setting(4, "Tied plans that the judge compares.", ge=1)
    max_pairwise_cases: int = setting(4, "Comparisons in one turn, over all its plans.", ge=0)


class SearchSettings(RoleSettings):
    model: str | None = setting(None, "The rephraser's key of `[models]`. Unset: `efficient_model`.")
    model_spec: str | None = setting(None, SPEC, "SEARCH_REPHRASER_MODEL_SPEC")
    model_branch: str = setting("main", BRANCH, "SEARCH_REPHRASER_MODEL_BRANCH")
    max_output_tokens: int = setting(256, "The rephraser's longest output.", "REPHRASER_MAX_OUTPUT_TOKENS", ge=32)
    dry_multiplier: float = setting(0.35, "The rephraser's DRY penalty on repeats; 0 is off.", ge=0)
    dry_base: float = setting(1.75, "How fast that grows with a repeat's length.", ge=1, le=8)
    dry_allowed_length: int = setting(2, "The longest repeat that it spares.", ge=1)
    dry_penalty_last_n: int = setting(1024, "How many generated tokens it looks back on.", ge=1)
    region: str = setting(
        "us-en", "The country and language of ddgs results, such as `de-de`.", pattern="^[a-z]+-[a-z]+$"
    )
    searxng_url: str | None = setting(None, "Search with this SearXNG, in place of ddgs.")
    google_api_key: str = setting("", "With `google_cx`, search with Google.", "GOOGLE_SEARCH_API_KEY", secret=True)
    google_cx: str = setting("", "The id of your Google search engine.", "GOOGLE_SEARCH_CX")
    google_url: str = setting("https://www.googleapis.com/customsearch/v1", "Google's API.")


class WebSettings(Table):
    allowed_hosts: list[str] = setting([], "Private host names, addresses or networks that may be fetched.")
    max_page_mb: int = setting(5, "The largest page.", ge=1)
    timeout_secs: float = setting(20, "The time limit of one fetch, with its redirects.", gt=0)


class TelegramSettings(Table):
    enabled: bool = setting(True, "It also stays off until there is a token.")
    bot_token: str = setting(NO_BOT_TOKEN, "The token that BotFather gave.", secret=True)
    poll_timeout_secs: int = setting(30, "How long one poll waits for an update.", ge=1, le=600)
    api_url: str = setting("https://api.telegram.org", "The Bot API's address.")

    @property
    def is_on(self) -> bool:
        return self.enabled and self.bot_token.strip() not in ("", NO_BOT_TOKEN)


class NoticeSettings(Table):
    addresses: dict[str, str] = setting(
        {}, "Where notices also go, by name: Apprise addresses such as `ntfys://ntfy.sh/TOPIC`.", secret=True
    )
    telegram_users: list[int] | None = setting(
        None, "Who gets in Telegram what was set elsewhere. Unset: the approved person, if there is just one."
    )


class CalendarSettings(Table):
    addresses: dict[str, str] = setting({}, "The iCalendar addresses to read, by name.", secret=True)


class VoiceSettings(Table):
    model: str = setting("openai/whisper-base", "The Whisper repo that transcribes speech. Pulled on first use.")


class McpServer(Table):
    command: str | None = setting(None, "The program of a stdio server.")
    args: list[str] = setting([], "Its arguments.")
    env: dict[str, str] = setting({}, "Its variables. A value may be a secret reference.", secret=True)
    url: str | None = setting(None, "The address of a streamable HTTP server, in place of `command`.")
    headers: dict[str, str] = setting({}, "Its headers. A value may be a secret reference.", secret=True)
    read_only: list[str] = setting([], "Names or patterns of the tools that change nothing, and need no approval.")
    unattended: list[str] = setting([], "Those that approve-all may call, though they cannot be undone.")
    timeout_secs: float = setting(60, "The time limit of its start, and of each call.", gt=0)

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


class EngineSettings(Table):
    threads: int | None = setting(None, "Unset: the physical cores that the process may use.", ge=1)
    gpu_layers: int = setting(-1, "Layers on the GPU, where the build has one; -1 is all.", ge=-1)
    batch_size: int = setting(512, "The most tokens in one decode step.", ge=64, le=8192)
    kv_type: Literal["f16", "q8_0", "q4_0"] = setting("f16", "The KV cache's number format.")
    flash_attention: bool = setting(True, "Use llama.cpp's fused attention.")
    speculation: bool = setting(True, "Draft text that repeats the context.")
    max_streams: int = setting(4, "Generations that share one decode step.", ge=1, le=16)
    default_context_size: int = setting(4096, "For a GGUF that states none.", "LLAMA_DEFAULT_CONTEXT_SIZE", ge=512)
    context_cap: int = setting(8192, "The largest window that is chosen automatically.", "LLAMA_CONTEXT_CAP", ge=512)
    context_margin_percent: int = setting(
        15, "KV room beyond the window, for other streams.", "LLAMA_CONTEXT_MARGIN_PERCENT", ge=0, le=800
    )
    timeout_secs: float = setting(0, "The time limit of a local call; 0 is none.", "LLAMA_TIMEOUT_SECONDS", ge=0)
    temperature: float | None = setting(None, "Overrides each role's temperature.", "LLAMA_TEMPERATURE", ge=0, le=2)
    template: str | None = setting(None, "A llama.cpp template name, in place of the GGUF's.", "LLAMA_TEMPLATE")
    grammar: Path | None = setting(None, "A GBNF or Lark file that constrains free text.", "LLAMA_GRAMMAR")
    rope_freq_base: float = setting(0, "0 takes the model's value.", "LLAMA_ROPE_FREQ_BASE", ge=0)
    rope_freq_scale: float = setting(0, "0 takes the model's value.", "LLAMA_ROPE_FREQ_SCALE", ge=0)
    ram_cache_mb: int = setting(2048, "The prompt cache in RAM, per model.", ge=0)
    disk_cache_mb: int = setting(6144, "The prompt cache on disk, for all models.", ge=0)
    memory_budget_mb: int | None = setting(None, "For weights and KV caches together. Unset: free memory.", ge=1)
    passthrough: bool = setting(False, "Download and load no local model.", "TESTING_PASSTHROUGH")


class DaemonSettings(Table):
    host: str = setting("0.0.0.0", "The address to listen on.")
    port: int = setting(53825, "The port to listen on.", ge=1, le=65535)
    allowed_origins: list[str] = setting([], "Origins, such as a proxy's, that may use the login cookie and call /v1.")
    tls_certificate: Path | None = setting(None, "A PEM certificate chain. Unset: the daemon signs its own.")
    tls_key: Path | None = setting(None, "Its PEM key, if not in the same file.")
    names: list[str] = setting([], "Further host names or addresses for the daemon's own certificate.")
    plain_http_from: list[IPvAnyNetwork] = setting([], "Addresses or networks, such as a proxy's, that need no TLS.")
    workspace: Path = setting(Path("~/daat-locus-workspace"), "The workspace of a conversation that names none.")


class SandboxSettings(Table):
    enabled: bool = setting(True, "False removes the path guard, environment scrubbing and the backend.")
    strong_filesystem: Literal["off", "auto", "required"] = setting("auto", "Whether commands run under a backend.")
    backend: Literal["bubblewrap", "landlock", "seatbelt"] | None = setting(None, "Unset: the first that works.")
    readable: list[Path] = setting([], "Folders or files outside the workspace that are read without asking.")
    memory_mb: int = setting(1024, "The memory that one command may take, with all that it starts.", ge=64)
    max_processes: int = setting(256, "The processes that it may have at once.", ge=8)
    disk_mb: int = setting(4096, "The disk space that it may take.", ge=1)


class IndexSettings(Table):
    embedding_model: str = setting(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "Finds passages by their meaning: `repo[:file]` or a .gguf path. Empty: by their words alone.",
    )


class CheckpointSettings(Table):
    max_mb: int = setting(1024, "The most that one checkpoint copies. The store keeps four times this.", ge=0)
    keep_days: float = setting(14, "How long a turn can be undone.", gt=0)


class Settings(Table):
    locale: Literal["en-US", "zh-CN"] = setting("en-US", "The dashboard's language.")
    main_model: str = setting("local", "The key of `[models]` that plans and answers.")
    efficient_model: str | None = setting(None, "The key for judging and compaction. Unset: `main_model`.")
    escalation_model: str | None = setting(None, "The key that takes over a turn whose last attempt failed.")
    approve_all: bool = setting(False, "Approve what can be undone, unless a turn says otherwise.", "APPROVE_ALL")
    verbosity: int = setting(1, "0 is quiet, 1 is info, 2 is debug.", "DAAT_LOCUS_VERBOSITY", ge=0, le=2)
    timezone: str | None = setting(None, "The zone of a client that sends none. Unset: the server's.")
    providers: dict[str, Provider] = {}
    models: dict[str, ModelSettings] = {}
    mcp: dict[str, McpServer] = {}
    daemon: DaemonSettings = DaemonSettings()
    intent: IntentSettings = IntentSettings()
    planner: PlannerSettings = PlannerSettings()
    executor: ExecutorSettings = ExecutorSettings()
    judge: JudgeSettings = JudgeSettings()
    search: SearchSettings = SearchSettings()
    web: WebSettings = WebSettings()
    telegram: TelegramSettings = TelegramSettings()
    notices: NoticeSettings = NoticeSettings()
    calendars: CalendarSettings = CalendarSettings()
    voice: VoiceSettings = VoiceSettings()
    engine: EngineSettings = EngineSettings()
    sandbox: SandboxSettings = SandboxSettings()
    index: IndexSettings = IndexSettings()
    checkpoints: CheckpointSettings = CheckpointSettings()

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        self.providers.setdefault("local", LlamaProvider())
        if self.main_model == "local":
            self.models.setdefault("local", ModelSettings(model_id=AUTOMATIC))
        references = {name: getattr(self, name) for name in ("main_model", "efficient_model", "escalation_model")}
        references |= {
            f"{name}.model": getattr(self, name).model for name in ("intent", "planner", "executor", "judge", "search")
        }
        for name, key in references.items():
            if key is not None and key not in self.models:
                raise ValueError(f"{name} is {key!r}, but there is no [models.{key}] table")
        for key, model in self.models.items():
            if model.provider not in self.providers:
                raise ValueError(f"models.{key}.provider is {model.provider!r}, but [providers] has no such table")
        if self.intent.model_repo and not self.intent.model_file:
            raise ValueError("intent.model_repo needs intent.model_file")
        if self.timezone is not None and not is_zone(self.timezone):
            raise ValueError(f"timezone is {self.timezone!r}, which is not a name such as Europe/Paris")
        return self
