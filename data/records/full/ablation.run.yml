date: '2027-01-04'
seconds: 408
parameters: profile = full
