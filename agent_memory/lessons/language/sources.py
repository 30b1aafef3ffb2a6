"""Files and the code in them: their names, their languages and their keywords."""

from agent_memory.text.words import wordlist

EXTENSIONS = wordlist(
    """py pyi ipynb js jsx mjs cjs ts tsx vue svelte json jsonc yaml yml toml ini cfg conf lock md mdx rst txt rb erb go
    mod sum rs java kt kts gradle scala swift m c h cc cpp hpp cs csproj sln php ex exs heex dart sql proto graphql gql
    prisma tf tfvars tfstate hcl sh html css scss less xml plist pbxproj csv snap env pem key properties po pot svg png
    xcodeproj xcworkspace resolved nix bzl lua zig db sqlite service timer tpl j2 jinja twig hbs ejs sass astro mts cts
    cmake mk xaml razor cshtml storyboard xib strings avsc parquet tex bib sol clj hs ml crt podspec gemspec
    props targets ps1 psm1 bat meta unity prefab asset resx fsproj vbproj tscn gd ino ld dts bicep rego cue tmpl mdc
    xcconfig entitlements arb adoc tsv cu zsh edn cabal elm erl neon ckpt pt pth onnx safetensors pkl h5 npy jar war
    whl zip gz tgz pdf psd jpg jpeg gif webp mp4 mov wasm dll apk aab ipa jks keystore p12 p8 xlsx jsonl dump bak"""
)
FILE_NAMES = wordlist(
    """Dockerfile Makefile Gemfile Podfile Procfile Jenkinsfile Rakefile CODEOWNERS LICENSE Justfile justfile Pipfile
    Vagrantfile Caddyfile Brewfile Fastfile Tiltfile Snakefile DESCRIPTION NAMESPACE VERSION BUILD WORKSPACE NOTICE"""
)
BUILD_FILES = ("*.sh", "*.yml", "*.yaml", "Makefile", "Dockerfile*", "CMakeLists.txt", "package.json", ".*rc")
TEST_FILES = (
    "tests/",
    "test/",
    "spec/",
    "__tests__/",
    "e2e/",
    "test_*",
    "*_test.*",
    "*.test.*",
    "*.spec.*",
    "*Tests.*",
)
LANGUAGES = {
    **dict.fromkeys(["typescript", "ts"], "ts tsx mts vue svelte"),
    **dict.fromkeys(["javascript", "js"], "js jsx mjs cjs ts tsx vue svelte"),
    **dict.fromkeys(["css", "stylesheets", "styles", "scss"], "css scss sass less vue svelte"),
    **dict.fromkeys(["yaml", "manifests", "playbooks"], "yaml yml"),
    **dict.fromkeys(["bash", "shell"], "sh bash"),
    **{name: name for name in ("go", "java", "swift", "php", "scala", "dart", "sql", "lua", "vue")},
    "python": "py pyi ipynb",
    "kotlin": "kt kts",
    "ruby": "rb rake erb",
    "rust": "rs",
    "csharp": "cs",
    "elixir": "ex exs heex",
    "c++": "cc cpp cxx h hpp",
    "terraform": "tf tfvars",
    "react": "jsx tsx js ts",
    "c": "c h",
    "headers": "h hpp hh",
    "header": "h hpp hh",
}
# Code that means something else in other languages
NATIVE_TO = {"except:": "python", "!!": "kotlin", "var ": "javascript", "var": "javascript", "any": "typescript"}
# A part of an application, and how the paths of its files look.
LAYERS: dict[str, tuple[str, ...]] = {
    **{
        name: (f"*{name}*", f"*{name.title()}*")
        for name in ("controller", "model", "view", "service", "reducer", "serializer", "resolver", "domain", "worker")
    },
    "component": ("*component*", "*.tsx", "*.jsx", "*.vue", "*.svelte"),
    "template": ("*template*", "views/", "*.html", "*.erb", "*.j2", "*.vue", "*.heex", "*.twig", "*.blade.php"),
}
# Two of these in a row are code, quoted or not.
KEYWORDS = wordlist(
    "async void static mut const extern volatile lateinit var unsafe fn impl dyn enum using namespace std"
)
SQL_VERBS = wordlist("DROP TRUNCATE DELETE ALTER UPDATE VACUUM REINDEX GRANT REVOKE CREATE INSERT FLUSHALL FLUSHDB")
INSTRUCTIONS = wordlist("ADD COPY CMD ENTRYPOINT MAINTAINER EXPOSE VOLUME OFFSET CASCADE NOLOCK DISTINCT UNION GOTO")
# Words of code that are shell commands too
SHELL_WORDS = wordlist(
    "print eval exec sleep time test export type let set exit echo open read printf alias source wait"
)
