"""A customer's people, delivery address and credit limit, and another who is put on stop."""

from tradehall.demo.story import Chapter, Story


async def tell(story: Story) -> None:
    await story.do(
        "finance",
        "updateContact",
        contact_id=story.contacts["The Drovers' Rest Hotel"],
        account_code="DRO01",
        credit_limit=25_000,
        people=[
            {
                "name": "Ruth Okafor",
                "job_title": "Accounts clerk",
                "email": "ruth@drovers.example",
                "roles": ["accounts"],
            },
            {"name": "Tom Birkett", "job_title": "Head chef", "email": "tom@drovers.example", "roles": ["buyer"]},
        ],
        addresses=[
            {
                "label": "Kitchen door",
                "is_default": True,
                "street": "Back Lane",
                "city": "Kendal",
                "instructions": "Before 10:00, please.",
            }
        ],
    )
    await story.do(
        "finance",
        "createContact",
        name="Tarn Head Tearoom",
        account_code="TAR01",
        is_customer=True,
        credit_limit=500,
        on_stop=True,
        stop_reason="Their trade references have not come back.",
    )


CHAPTER = Chapter(46, tell)
