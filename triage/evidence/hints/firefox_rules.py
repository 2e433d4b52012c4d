"""Built-in component rules for Firefox's code. A rule applies only if its component exists."""

import re

from triage.evidence.hints.rules import ComponentRule, RuleKind

# General patterns come first, since the last match wins.
_FUNCTIONS = {
    "Core::JavaScript Engine": "js::* JS::*",
    "Core::JavaScript Engine: JIT": "js::jit::*",
    "Core::JavaScript: GC": "js::gc::* js::GCMarker* js::Nursery::* js::TenuringTracer*",
    "Core::JavaScript: WebAssembly": "js::wasm::*",
    "Core::Cycle Collector": "nsCycleCollector* CCGraphBuilder*",
    "Core::DOM: Core & HTML": "mozilla::dom::Element::* mozilla::dom::Document::* nsINode::*",
    "Core::DOM: HTML Parser": "nsHtml5*",
    "Core::DOM: Editor": "mozilla::HTMLEditor* mozilla::EditorBase* mozilla::TextEditor*",
    "Core::CSS Parsing and Computation": "Servo_* style::* mozilla::RestyleManager::*",
    "Core::Layout": "mozilla::PresShell::DoReflow* nsCSSFrameConstructor::*",
    "Core::Layout: Block and Inline": "nsBlockFrame::* nsLineLayout::* nsInlineFrame::*",
    "Core::Layout: Flexbox": "nsFlexContainerFrame::*",
    "Core::Layout: Grid": "nsGridContainerFrame::*",
    "Core::Layout: Tables": "nsTable* BasicTableLayoutStrategy::*",
    "Core::Layout: Text and Fonts": "nsTextFrame::* gfxTextRun::* gfxFont*",
    "Core::Web Painting": "nsDisplayList* mozilla::nsDisplay* nsIFrame::BuildDisplayList*",
    "Core::Graphics: WebRender": "webrender::* mozilla::wr::* mozilla::layers::WebRender*",
    "Core::Graphics: Canvas2D": "mozilla::dom::CanvasRenderingContext2D::*",
    "Core::Graphics: CanvasWebGL": "mozilla::WebGLContext::* mozilla::ClientWebGLContext::*",
    "Core::Graphics: ImageLib": "mozilla::image::* imgLoader::*",
    "Core::Networking": "mozilla::net::*",
    "Core::Disability Access APIs": "mozilla::a11y::*",
    "Core::Storage: IndexedDB": "mozilla::dom::indexedDB::*",
    "Toolkit::Places": "mozilla::places::*",
}
_CATEGORIES = {
    "Core::Layout": "Layout",
    "Core::Graphics": "Graphics",
    "Core::DOM: Core & HTML": "DOM",
    "Core::JavaScript: GC": "GC*",
    "Core::Networking": "Network",
    "Core::Audio/Video": "Media",
    "Core::Disability Access APIs": "Accessibility",
}

# Utilities that all code calls. Their time counts for the caller's component.
HELPERS = re.compile(
    r"_*(?:je_|moz_x?|arena_|rust_)?(?:[mc]alloc|d?alloc|realloc|free|mem(?:cpy|move|set|cmp))"
    r"|operator (?:new|delete)|arena_t::|std::|core::|alloc::|RefPtr|nsCOMPtr|nsTArray|nsTHash"
    r"|PLDHashTable|nsTS(?:ubs)?tring|mozilla::(?:detail::|Vector|Maybe|UniquePtr|LinkedList)"
)
# These run arbitrary code, so their callees do not inherit a component from them.
DISPATCHERS = re.compile(
    r"XRE_?|MessageLoop::|ns(?:Base)?AppShell::|nsAppStartup::|nsThread::|NS_Process|nsTimer"
    r"|js::(?:RunScript|Call\b|InternalCall|Interpret|Execute|jit::(?:Maybe)?Enter)|JS::Call\b"
    r"|(?:mozilla::)?(?:ipc::|TaskController|Runnable|EventDispatcher::|EventListenerManager::)"
)


def _rules(kind: RuleKind, table: dict[str, str]) -> list[ComponentRule]:
    return [
        ComponentRule(kind, "", pattern, *component.split("::", 1))
        for component, patterns in table.items()
        for pattern in patterns.split()
    ]


RULES = [*_rules(RuleKind.FUNCTION, _FUNCTIONS), *_rules(RuleKind.CATEGORY, _CATEGORIES)]
