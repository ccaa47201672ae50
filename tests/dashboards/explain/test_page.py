from dashboards.explain.account import account_of
from dashboards.explain.page import page_of
from tests.silver.logs.given import bare, boots_of, server_boot

MARKUP = "<img src=x><script>document.title='x'</script>"


def test_the_page_filters_by_phase_and_keeps_a_log_s_text_as_text(tab):
    boots = boots_of([*server_boot()[:16], bare(77, f"ValueError: {MARKUP}")], name=MARKUP)
    page = tab.page
    page.set_content(page_of([account_of(boot) for boot in boots]))
    lines = page.locator(".line:visible code")

    page.get_by_role("radio", name="compiling").check()
    assert [text.split()[0] for text in lines.all_inner_texts()] == [
        "Dynamo",
        "Compiling",
        "torch.compile",
    ]
    page.get_by_role("radio", name="failure").check()
    assert lines.all_inner_texts() == [f"ValueError: {MARKUP}"]
    page.get_by_role("radio", name="all phases").check()
    assert lines.count() == 17
    assert page.locator("img, script").count() == 0
